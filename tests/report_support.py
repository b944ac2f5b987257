"""Report data made from invented scores, which the real rules judge."""

import itertools
import json

import numpy as np

from dyneff.core import table
from dyneff.core.series import Choice, Series, Variant
from dyneff.core.verdict import Amendment, Caveat, Difference, Event, Proof, Summary, Verdict
from dyneff.judge.claims import judge
from dyneff.protocol.model import Protocol
from dyneff.protocol.variants import routes_of, variant_of
from dyneff.registry.events import Environment
from dyneff.registry.lock import Lock
from dyneff.report.data import Refusal, Registration, ReportData

TIME = "2027-01-02T10:20:30.123456Z"
ENVIRONMENT = Environment(python="3.12.1", platform="Linux", libraries={"numpy": "2.3.0"}, device="cpu")
SIZES = {"push": (0.1, 0.2, 0.4), "nudge": (0.02, 0.04, 0.08)}
HOSTILE = "\"'></title></svg></pre><img class=planted src=planted.png>{{7*7}}&amp;"
HORIZON, UNITS = 6, 60


def hostile(text):
    return text + HOSTILE + "W" * 60


def same(text):
    return text


def world_protocol(name=same):
    """`name` is applied to every piece of text that a user chooses."""
    panel, carrier, strata = name("panel"), name("carrier"), [name("S1"), name("S2")]
    integrity = [
        {"route": "native", "must": "pass"},
        {"route": "no_patch", "must": "equal", "to": "factual", "tolerance": 1e-7},
    ]
    negative = [
        {"route": "random", "must": "fail"},
        {"route": "wrong_object", "must": "be_worse", "metrics": ["M1", "M3"], "fraction": 0.8},
    ]

    def claim(asks, split, controls, **more):
        shared = {"panel": panel, "route": "addressable", "carrier": carrier, "rank": {"from": name("rank")}}
        return shared | {"asks": name(asks), "split": name(split), "controls": integrity + controls} | more

    def split(role, edits, anchors=(7,)):
        return {"role": role, "edits": edits, "anchors": anchors, "units_per_stratum": UNITS, "seed": 1}

    small = {"role": "exploratory", "for_every": [{"where": {"amplitude": a}} for a in SIZES["nudge"]]}
    mixed = [{"where": {"anchor": a, name("side"): b}} for a in (5, 7) for b in (False, True)]
    probe = {"panel": panel, "carrier": carrier, "split": name("develop"), "rank": 4}
    claims = {
        "rank": claim("Which rank?", "develop", negative, role="exploratory", rank={"smallest_of": [1, 2, 4, 8]}),
        "again": claim("It holds on new units.", "confirm", negative),
        "anywhere": claim("It holds at each anchor and side.", "confirm", negative, for_every=mixed),
        "loose": claim("Small edits pass.", "small", [], **small),
        "strict": claim("Small edits beat doing nothing.", "small", [{"route": "no_patch", "must": "fail"}], **small),
    }
    diagnostics = {kind: probe | {"kind": kind} for kind in ("alignment", "composition", "closure")}
    diagnostics["sweep"] = probe | {"kind": "sweep", "betas": [0, 0.5, 1]}
    diagnostics["spectrum"] = {"kind": "spectrum", "panel": panel, "carrier": carrier}
    return Protocol.model_validate(
        {
            "format": 1,
            "name": "toy",
            "title": name("A carrier for pushes"),
            "prior_knowledge": name("A pilot passed."),
            "scope": name("Two discs."),
            "world": {"use": "two-ball@1", name("argument"): name("value")},
            "horizon": HORIZON,
            "strata": {stratum: {} for stratum in strata},
            "edits": {edit: {"fields": ["A.x"], "amplitudes": sizes} for edit, sizes in SIZES.items()},
            "splits": {
                name("fit"): split("fit", "push"),
                name("develop"): split("development", "push"),
                name("small"): split("development", "nudge"),
                name("confirm"): split("confirmation", "push", (5, 7)),
            },
            "panels": {panel: {"model": "belief-gru@1", "checkpoints": list(map(name, "abc")), "require": 2}},
            "carriers": {carrier: {"fit": name("fit")}},
            "coverage": 0.8,
            "thresholds": {stratum: {"M1": 0.25, "M3": 0.4} for stratum in strata},
            "claims": {name(key): value for key, value in claims.items()},
            "diagnostics": {name(key): value for key, value in diagnostics.items()},
        }
    )


def world_tables(protocol, name=same, discs=True, weak=()):
    """The patch works from rank 4 on, except on the confirmation split of the `weak` checkpoints."""
    rng, parts = np.random.default_rng(0), []
    ((panel, members),) = protocol.panels.items()
    carrier = next(iter(protocol.carriers))
    variants = {name("develop"): {Variant("addressable", "", carrier, "", 4, beta) for beta in (0.0, 0.5)}}
    for claim in protocol.claims.values():
        choices = [Choice(carrier=carrier, rank=rank) for rank in getattr(claim.rank, "smallest_of", [4])]
        pairs = itertools.product(["factual", *routes_of(protocol, claim)], choices)
        variants.setdefault(claim.split, set()).update(variant_of(protocol, claim.route, *pair, {}) for pair in pairs)
    for split, stratum in itertools.product(variants, protocol.strata):
        made = protocol.splits[split]
        count = UNITS * len(made.anchors)
        units = {"split": split, "stratum": stratum, "unit": [f"{stratum}-{i}" for i in range(count)]}
        units |= {"anchor": np.repeat(made.anchors, UNITS), "amplitude": np.resize(SIZES[made.edits], count)}
        parts.append({"units": table.broadcast(count, units | {name("side"): np.arange(count) % 2 == 0})})
        for checkpoint, variant in itertools.product(members.checkpoints, sorted(variants[split])):
            done = {"native": 1, "addressable": min(variant.rank**2 / 18, 0.9) * variant.beta}.get(variant.route, 0)
            done *= 0.3 if checkpoint in weak and made.role == "confirmation" and variant.rank else 1
            error = units["amplitude"] * (1 - done) * rng.uniform(0.7, 1.2, count) + rng.uniform(0, 0.03, count)
            series = Series(panel, checkpoint, split, variant).columns()
            scores = {"eligible": True, "gap": 0.0, "M1": error, "M3": error * rng.uniform(0.8, 1.3, count)}
            if variant.route == "factual":
                scores |= {"M1": 0.02, "M3": 0.02}
            scores["recovery"] = np.nan if variant.route == "factual" else done * np.resize([0.9, 1, 1.1], count)
            sized = 1.0 if variant.route == "addressable" else np.nan
            scores |= {"patch_length": 2.5 * sized, "patch_distance": 0.75 * sized, "native_distance": 0.25 * sized}
            parts += _effects(series | {"stratum": stratum}, made.anchors, done, name)
            parts.append({"scores": table.broadcast(count, series | units | scores)})
            steps = np.arange(HORIZON + 1)
            sums = {
                "stratum": stratum,
                "step": steps,
                "squared": (error**2).sum() * (1 + steps),
                "units": count,
            }
            parts += [{"steps": table.broadcast(len(steps), series | sums | {"anchor": a})} for a in made.anchors]
        check = {"panel": "", "checkpoint": "", "split": split, "carrier": "", "passed": True, "detail": ""}
        parts.append({"checks": table.broadcast(3, check | {"name": ["replay", "order", "disjoint"]})})
    return table.merge([*parts, *_drawn(protocol, name, discs)])


def _effects(series, anchors, done, name):
    """Pushing A.x moves it by 0.2 for good, and moves A.y by 0.1 a step. A route does a share of that."""
    steps = np.arange(HORIZON + 1)
    for anchor, (field, true) in itertools.product(anchors, {"A.x": 0.2 + 0 * steps, "A.y": 0.1 * steps}.items()):
        row = {"anchor": anchor, "edited": field == "A.x", "step": steps, "field": name(field), "units": UNITS}
        sums = {"true_effect": UNITS * true, "effect": UNITS * done * true}
        yield {"effects": table.broadcast(len(steps), series | row | sums)}


def with_facts(tables, **facts):
    kept = [row for row in table.to_rows(tables["facts"]) if row["name"] not in facts]
    added = [{"name": name, "value": json.dumps(value)} for name, value in facts.items()]
    return tables | {"facts": table.from_rows(kept + added)}


def as_released(tables):
    """Without the tables and columns that 0.1.0 did not store."""
    newer = ("site", "recovery", "patch_length", "patch_distance", "native_distance")
    kept = {name: rows for name, rows in tables.items() if name != "effects"}
    return {name: {key: values for key, values in rows.items() if key not in newer} for name, rows in kept.items()}


def _drawn(protocol, name, discs):
    ((panel, members),) = protocol.panels.items()
    steps, ranks, stratum = np.arange(HORIZON + 1), np.arange(1, 33), name("S1")
    for place, checkpoint in enumerate(members.checkpoints):
        owner = {"panel": panel, "checkpoint": checkpoint}
        fit = {"carrier": name("carrier"), "fitted_on": "", "rank": ranks}
        yield {"spectrum": table.broadcast(32, owner | fit | {"share": 1 - (0.6 + place / 20) ** ranks})}
        for kind in ("alignment", "composition", "closure"):
            values = {"step": steps * (kind == "closure"), "value": (0.9 - place / 20) ** steps}
            row = owner | {"diagnostic": name(kind), "stratum": stratum, "unit": "u"} | values
            yield {"measures": table.broadcast(len(steps), row)}
    centres = {name(disc): [name(f"{disc}.x"), name(f"{disc}.y")] for disc in "AB"}
    fields = [field for pair in centres.values() for field in pair]
    for claim, (label, miss) in itertools.product(
        protocol.claims, {"best": 0.01, "median": 0.03, "worst": 0.1}.items()
    ):
        for branch, push in {"factual": 0, "edited": 0.1, "patched": 0.1 - miss, "unpatched": 0.01}.items():
            paths = (-1 + 0.1 * steps, push * steps, 1 - 0.02 * steps, 0.0 * steps)
            unit = {
                "claim": claim,
                "checkpoint": name("a"),
                "stratum": stratum,
                "unit": name("u"),
                "label": label,
            }
            for field, values in zip(fields, paths, strict=True):
                row = unit | {"score": miss, "branch": branch, "step": steps, "field": field, "value": values}
                yield {"trajectories": table.broadcast(len(steps), row)}
    facts = {"fields": fields, "discs": {"radius": 0.25, "arena": 5, "centres": centres} if discs else None}
    yield {"facts": table.from_rows([{"name": key, "value": json.dumps(each)} for key, each in facts.items()])}


def table_study(name=same, units=50, idle=0.9):
    """An imported table. `idle` is the mean error of the control, and the threshold is 0.5."""
    rng, metric = np.random.default_rng(0), name("error")
    claim = {"panel": name("panel"), "route": name("steer")}
    controls = [
        {"route": name("rest"), "must": "fail"},
        {"route": name("rest"), "must": "be_worse", "metrics": [metric], "fraction": 0.8},
    ]
    protocol = {
        "format": 1,
        "name": "imported",
        "table": {"units_per_stratum": units},
        "panels": {name("panel"): {"checkpoints": [name("a"), name("b")], "require": 2}},
        "coverage": 0.8,
        "thresholds": {name("all"): {metric: 0.5}},
        "claims": {
            name("bare"): claim | {"role": "exploratory"},
            name("full"): claim | {"controls": controls},
        },
    }
    ids = {"stratum": name("all"), "unit": table.column([f"u{i}" for i in range(units)]), "eligible": True}
    parts = [
        Series("", name(checkpoint), "", Variant(name(route))).columns()
        | ids
        | {metric: mean * rng.uniform(0.5, 1.5, units)}
        for checkpoint in "ab"
        for route, mean in (("steer", 0.1), ("rest", idle))
    ]
    return Protocol.model_validate(protocol), {"scores": table.stack(table.broadcast(units, p) for p in parts)}


def scan_study(name=same, units=100):
    """An imported scan. A unit scores 1 or 0, and only svd at the site `late` works, from rank 2 on."""
    sites, carriers, score = [name("early"), name("late")], [name("svd"), name("probe")], name("score")
    claim = {"panel": "p", "route": name("steer")}
    scan = {"site": {"best_of": sites}, "carrier": {"best_of": carriers}, "rank": {"smallest_of": [1, 2, 4]}}
    rival = {"route": name("steer"), "carrier": carriers[1], "must": "be_worse", "metrics": [score], "fraction": 0.3}
    protocol = {
        "format": 2,
        "name": "scanned",
        "table": {"units_per_stratum": units},
        "cites": [name("A paper, https://example.org/a.")],
        "descriptions": {name("all"): name("every scene"), score: name("1 for a hit")},
        "panels": {"p": {"checkpoints": ["a"], "require": 1}},
        "coverage": 0.8,
        "thresholds": {name("all"): {score: {"min": 0.5}}},
        "claims": {
            name("scan"): claim | scan | {"role": "exploratory", "split": "development"},
            name("confirm"): claim
            | {key: {"from": name("scan")} for key in scan}
            | {"split": "confirmation", "controls": [rival], "asks": name("It holds.")},
        },
    }
    ids = {"stratum": name("all"), "eligible": True}
    parts = []
    for split, site, carrier, rank in itertools.product(["development", "confirmation"], sites, carriers, [1, 2, 4]):
        share = (0.95 if site == sites[1] and rank > 1 else 0.2) * (1 if carrier == carriers[0] else 0.5)
        series = Series("", "a", split, Variant(name("steer"), carrier=carrier, rank=rank, site=site)).columns()
        scores = {"unit": [f"{split}{i}" for i in range(units)], score: 1.0 * (np.arange(units) + 1 <= share * units)}
        parts.append(table.broadcast(units, series | ids | scores))
    return Protocol.model_validate(protocol), {"scores": table.stack(parts)}


def registration_of(protocol, name=same, **changes):
    lock = Lock(protocol=protocol, files={name("adapter.py"): "sha256:" + "0" * 64})
    fields = {
        "lock": lock,
        "digest": lock.digest,
        "version": 1,
        "frozen": TIME,
        "proofs": (),
        "amendments": (),
    }
    timeline = (Event(time=TIME, kind="registered", text=name("version 1 was frozen")),)
    environment = ENVIRONMENT.changed(libraries={"numpy": "2.2.0", name("gym"): name("1.0")})
    return Registration(**fields | {"timeline": timeline, "environment": environment} | changes)


def data_of(protocol, tables, name=same, binding=True, **changes):
    judgement = judge(protocol, tables)
    shared = {key: changes[key] for key in ("version", "frozen", "proofs", "amendments") if key in changes}
    registration = registration_of(protocol, name, **shared)
    fields = {key: getattr(registration, key) for key in ("version", "frozen", "proofs", "amendments", "digest")}
    fields |= {"study": protocol.name, "title": protocol.title, "outcome": judgement.outcome}
    fields |= {"standing": "self_reported" if protocol.table else "preregistered", "standing_reasons": ()}
    fields |= {"claims": judgement.summaries(), "caveats": (), "original": None, "repeats": (), "rollouts": 0}
    verdict = Verdict(**fields | {"report": "report.html", "database": "results.duckdb"} | changes)
    return ReportData(registration, verdict, judgement, tables, binding, ENVIRONMENT)


def changed_threshold(name=same):
    return Difference(path=name("thresholds.S1.M1"), registered=0.2, found=name("0.25"), note=name("a number"))


def post_hoc(protocol, tables, name=same):
    """A late amendment, with everything else that can weaken a verdict."""
    failed = judge(protocol, world_tables(protocol, name, weak=[name("a"), name("b")]))
    before = Summary(label=name("version 1"), outcome=failed.outcome, claims=failed.summaries())
    late = {"reason": name("M1 was too tight."), "seen": name("every confirmation score"), "late": True}
    return data_of(
        protocol,
        tables,
        name,
        version=2,
        standing="post_hoc",
        standing_reasons=(name("version 2 changed a threshold after the scores were seen"),),
        caveats=(Caveat(kind="repeat", text=name("a repeat disagrees")),),
        amendments=(Amendment(version=2, time=TIME, differences=(changed_threshold(name),), **late),),
        proofs=(
            Proof(kind="timestamp", version=1, url=name("https://stamp.example"), time=TIME),
            Proof(kind="published", version=1, url=name("https://osf.example/abc"), time=TIME),
        ),
        original=before,
        repeats=(before.changed(label=name("repeat 1")),),
    )


def refusal_of(protocol, name=same):
    added = Difference(path=name("claims.new"), registered=None, found={name("panel"): [name("a")]})
    return Refusal(registration_of(protocol, name), TIME, (changed_threshold(name), added))
