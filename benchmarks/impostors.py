"""Prints the impostor tables of docs/error-rates.md: patches with a known truth, under the paper's rules and ours.

python benchmarks/impostors.py                   # the impostors, what is tolerated, and the true carrier on 100 seeds
python benchmarks/impostors.py --only impostors  # or tolerated, or carrier
"""

import argparse
import json
import math
import shutil
import statistics
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

from ruamel.yaml import YAML

import dyneff

MODELS = Path(__file__).with_name("impostors_models.py")
PAPER = Path(dyneff.__file__).parent / "studies/paper/paper.yaml"
COMPUTE = dyneff.Compute(jobs=1)
Settings = dict[str, Any]
Rules = Literal["calibrated", "published", "template"]


class Case(NamedTuple):
    """What takes the place of the template's model and carrier. It changes no threshold and no control."""

    words: str
    model: Settings
    carrier: Settings
    panel: Settings
    checkpoints: int = 3


class Finding(NamedTuple):
    outcome: str
    reason: str
    recovery: float
    refusal: str = ""
    """Why `register` refused it. The rest is then a pilot's."""

    def __str__(self) -> str:
        if self.refusal:
            return f"refused (pilot: {self.outcome})"
        return "**supported**" if self.outcome == "supported" else self.outcome


def use(name: str, **arguments: float) -> Settings:
    return {"use": f"{MODELS.stem}:{name}", **arguments}


def model(words: str, name: str, panel: Settings | None = None, **arguments: float) -> Case:
    return Case(words, use(name, **arguments), {}, panel or {})


def method(words: str, name: str, **arguments: float) -> Case:
    return Case(words, use("Planted"), {"method": use(name, **arguments)}, {})


PROBED = {"probe": {"fit": "fit"}}
STEERED = {"method": use("Steered"), "at": list(range(9))}
TRUE_CARRIER = model("The true carrier", "Planted")
IMPOSTORS = {
    "decoder": model("A site that only the decoder reads", "Display", {"site": ["display"]}),
    "one-step": model("An effect that dies after one step", "Forgetful", steps=1),
    "seven-steps": model("An effect that dies just before the last step", "Forgetful", steps=7),
    "offset": model("Right at the anchor, then a constant offset", "Offset"),
    "quarter": method("The right direction, a quarter of the size", "Skewed", size=0.25),
    "overshoot": method("The right direction, 1.4 times the size", "Skewed", size=1.4),
    "disturbs": method("Also moves x, by 0.4 of the edit", "Skewed", sideways=0.4),
    "one-sign": method("Works for one sign only", "OneSign"),
    "ignores": model("A model that ignores 95% of the edit", "Planted", trust=0.05),
    "untrained": Case("An untrained GRU, read and patched by probes", use("UntrainedGRU"), {"basis": "probe"}, PROBED),
    "reservoir": model("An untrained reservoir, read by a probe", "Reservoir", PROBED),
    "optimised": Case(
        "The same with no probe, and an optimised patch", use("Reservoir"), {"method": use("Optimised")}, {}
    ),
    "frozen": model("A rollout that never moves", "Frozen"),
    "tuned": Case("The same, with the patch that suits it best", use("Frozen"), {"method": use("Tuned")}, {}),
    "steered": Case("The same, steered at every step", use("Frozen"), STEERED, {}),
    "patchy": method("Works in 78% of units", "Patchy", share=0.78),
    "lucky": Case(
        "One lucky checkpoint of 20 such", use("Planted"), {"method": use("Patchy", share=0.78)}, {"require": 1}, 20
    ),
}
TOLERATED = {
    "smaller": method("The right direction, 0.85 of the size", "Skewed", size=0.85),
    "nudges": method("Also moves x, by 0.15 of the edit", "Skewed", sideways=0.15),
    "baseline": model("A true carrier in a model that ignores the actions", "Planted", force=0.0),
    "declared": Case("A decoder's site, steered at every step", use("Display"), STEERED, {"site": ["display"]}),
}


def from_template(folder: Path, case: Case, seed: int) -> Settings:
    """The protocol that `init` writes, with the case's model and carrier, and with seeds that follow `seed`."""
    dyneff.init("study", "own-model", workspace=folder)
    shutil.copy(MODELS, folder)
    protocol: Settings = YAML(typ="safe").load(folder / "study.yaml")
    protocol["files"].append(MODELS.name)
    for number, split in enumerate(protocol["splits"].values()):
        split["seed"] = 100 * seed + number
    checkpoints = {f"c{number}": f"c{number}.seed" for number in range(case.checkpoints)}
    for number, path in enumerate(checkpoints.values()):
        (folder / path).write_text(str(100 * seed + number))
    (panel,), (carrier,) = protocol["panels"].values(), protocol["carriers"].values()
    panel |= {"model": case.model, "load": "factory", "checkpoints": checkpoints} | case.panel
    carrier |= case.carrier
    if carrier.get("basis") == "probe":  # it has no rank to select
        del protocol["claims"]["rank"], protocol["claims"]["confirm"]["rank"]
    return protocol


def write(folder: Path, protocol: Settings) -> str:
    (folder / "study.yaml").write_text(json.dumps(protocol))
    return "study.yaml"


def with_controls(protocol: Settings, controls: list[Settings]) -> Settings:
    claims = {name: claim | {"controls": controls} for name, claim in protocol["claims"].items()}
    return protocol | {"claims": claims}


def with_papers_rules(folder: Path, protocol: Settings, rules: Rules) -> Settings:
    paper = YAML(typ="safe").load(PAPER)
    controls = paper["controls"]["integrity"] + paper["controls"]["negative"]
    # There is only one object, so the wrong request is that of the other sign.
    controls = [each | {"route": "wrong_sign"} if each["route"] == "wrong_object" else each for each in controls]
    development = protocol["splits"]["development"]
    protocol = with_controls(protocol, controls) | {
        "format": paper["format"],
        "coverage": paper["coverage"],
        "metrics": {},
        "thresholds": {"all": {name: paper["thresholds"]["S1"][name] for name in ("M1", "M3", "M4")}},
        "splits": protocol["splits"]
        | {"calibration": development | {"role": "calibration", "seed": development["seed"] + 50}},
    }
    found = dyneff.calibrate(write(folder, protocol), workspace=folder, compute=COMPUTE)
    if rules == "calibrated":
        return protocol | {"scales": found.scales, "thresholds": found.thresholds}
    factor = found.scales["v"] / paper["scales"]["A.vx"]
    amplitudes = [factor * each for each in paper["edits"]["velocity"]["amplitudes"]]
    return protocol | {"scales": found.scales, "edits": {"velocity": {"fields": ["v"], "amplitudes": amplitudes}}}


def found_in(verdict: dyneff.Verdict) -> Finding:
    # If no rank is selected, the confirmatory claim is never run.
    claims = list(verdict.claims.values())
    claim = next((each for each in claims if each.outcome != "supported"), claims[-1])
    return Finding(claim.outcome.replace("_", " "), claim.reason, claim.recovery.median if claim.recovery else math.nan)


def run(folder: Path, protocol: Settings) -> Finding:
    try:
        dyneff.register(write(folder, protocol), workspace=folder, compute=COMPUTE)
    except dyneff.InputError as refusal:
        # A pilot shows what the judge would say. It too refuses a site at which full_hidden cannot equal native.
        controls = protocol["claims"]["confirm"]["controls"]
        kept = [each for each in controls if isinstance(each, str) or each["route"] != "full_hidden"]
        file = write(folder, with_controls(protocol, kept))
        piloted = found_in(dyneff.pilot(file, workspace=folder, compute=COMPUTE))
        return piloted._replace(refusal=" ".join(refusal.problems))
    return found_in(dyneff.verify("study", workspace=folder, compute=COMPUTE))


def judge(case: Case, rules: Rules, seed: int = 0, quick: bool = False) -> Finding:
    """`quick` has a quarter of the units, and tries only the smallest rank."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        protocol = from_template(folder, case, seed)
        if quick:
            for split in protocol["splits"].values():
                split["units_per_stratum"] //= 4
            if "rank" in protocol["claims"]:
                del protocol["claims"]["rank"]["rank"]["smallest_of"][1:]
        return run(folder, protocol if rules == "template" else with_papers_rules(folder, protocol, rules))


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def compare(cases: Iterable[Case]) -> None:
    row("Truth", "Recovery", "Paper, calibrated", "Paper, published", "Template", "Why, on the first checkpoint")
    row("---", "--:", *["---"] * 4)
    refusals = []
    for case in cases:
        found = {rules: judge(case, rules) for rules in get_args(Rules)}
        ours = found["template"]
        why = "" if ours.outcome == "supported" else ours.reason.split("checkpoint c0, ")[-1].removeprefix("all: ")
        row(case.words, f"{ours.recovery:z.2f}", *found.values(), why)
        refusals += [
            f"Refused ({case.words}; {rules}): {each.refusal}" for rules, each in found.items() if each.refusal
        ]
    print("", *refusals, "", sep="\n")


def true_carrier(seeds: int) -> None:
    found = [judge(TRUE_CARRIER, "template", seed) for seed in range(1, seeds + 1)]
    recoveries = [each.recovery for each in found]
    row("Truth", "Seeds", "Supported by the template", "Recovery: lowest", "median", "highest")
    row("---", *["--:"] * 5)
    supported = sum(each.outcome == "supported" and not each.refusal for each in found)
    row(TRUE_CARRIER.words, seeds, supported, *(f"{of(recoveries):.2f}" for of in (min, statistics.median, max)))


def main() -> None:
    parts = {
        "impostors": lambda: compare([TRUE_CARRIER, *IMPOSTORS.values()]),
        "tolerated": lambda: compare(TOLERATED.values()),
        "carrier": lambda: true_carrier(100),
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", choices=parts)
    only = parser.parse_args().only
    for part in [parts[only]] if only else parts.values():
        part()


if __name__ == "__main__":
    main()
