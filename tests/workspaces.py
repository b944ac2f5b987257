"""Small studies on disk, with known answers."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

import dyneff
from dyneff.cli import run

ROOT = Path(__file__).parent.parent
FIELDS = [f"{disc}.{name}" for disc in "AB" for name in ("x", "y", "vx", "vy")]
INTEGRITY = [
    {"route": "factual", "must": "pass"},
    {"route": "native", "must": "pass"},
    {"route": "full_hidden", "must": "equal", "to": "native", "tolerance": 1e-6},
    {"route": "sham", "must": "equal", "to": "factual", "tolerance": 1e-7},
    {"route": "no_patch", "must": "equal", "to": "factual", "tolerance": 1e-7},
]
RECIPE = {"split": "training", "updates": 3, "batch": 8, "learning_rate": 1e-4, "final_learning_rate": 0}
TRAINED = {"panels.p.checkpoints": [1, 2], "panels.p.train": RECIPE}


def planted_protocol():
    def split(role, units, seed):
        return {"role": role, "edits": "push", "anchors": [2], "units_per_stratum": units, "seed": seed}

    patch = {"panel": "p", "route": "addressable", "carrier": "c", "controls": ["integrity", "negative"]}
    return {
        "format": 1,
        "name": "toy",
        "world": {"use": "planted:Drift"},
        "files": ["planted.py"],
        "horizon": 3,
        "strata": {"all": {}},
        "edits": {"push": {"fields": ["A.vx", "B.vx"], "amplitudes": [1.0]}},
        "splits": {
            "training": split("training", 16, 1),
            "fit": split("fit", 48, 2),
            "development": split("development", 24, 3),
            "confirmation": split("confirmation", 20, 4),
        },
        "panels": {
            "p": {
                "model": {"use": "planted:Planted"},
                "checkpoints": {"a": "a.safetensors", "b": "b.safetensors"},
                "require": 2,
            }
        },
        "carriers": {"c": {"fit": "fit"}},
        "coverage": 0.8,
        "scales": dict.fromkeys(FIELDS, 1),
        "thresholds": {"all": {"M1": 0.05, "M3": 0.05, "M4": 0.05}},
        "controls": {
            "integrity": INTEGRITY,
            "negative": [
                {"route": "random", "must": "fail"},
                {"route": "wrong_time", "must": "be_worse", "metrics": ["M1"], "fraction": 0.8},
            ],
        },
        "claims": {
            "rank": patch | {"role": "exploratory", "split": "development", "rank": {"smallest_of": [1, 2, 3, 4, 5]}},
            "holds": patch | {"split": "confirmation", "rank": {"from": "rank"}},
        },
    }


def table_protocol():
    return {
        "format": 1,
        "name": "toy",
        "table": {"units_per_stratum": 5},
        "panels": {"p": {"checkpoints": ["a"], "require": 1}},
        "coverage": 0.8,
        "thresholds": {"all": {"error": 0.5}},
        "claims": {"holds": {"panel": "p", "route": "patched"}},
    }


class Workspace:
    """`changes` map a dotted path of the protocol to a new value, or to None to remove it."""

    def __init__(self, folder, protocol, changes=None):
        self.folder, self.protocol = Path(folder), json.loads(json.dumps(protocol))
        self.folder.mkdir(parents=True, exist_ok=True)
        self.change(changes or {})

    @property
    def name(self):
        return self.protocol["name"]

    @property
    def file(self):
        return f"{self.name}.json"

    def change(self, changes):
        for path, value in changes.items():
            *parents, key = path.split(".")
            home = self.protocol
            for parent in parents:
                home = home[parent]
            if value is None:
                del home[key]
            else:
                home[key] = json.loads(json.dumps(value))
        (self.folder / self.file).write_text(json.dumps(self.protocol, indent=1))
        return self

    def register(self):
        dyneff.register(self.file, workspace=self.folder)
        return self

    def amend(self, changes):
        dyneff.amend(self.change(changes).file, reason="a reason", workspace=self.folder)
        return self

    def verify(self, **options):
        return dyneff.verify(self.name, workspace=self.folder, **options)

    def pilot(self):
        return dyneff.pilot(self.file, workspace=self.folder)

    def judge(self, errors, stratum="all"):
        """Verify a table study on one error for each unit. None leaves a unit out."""
        rows = [f"a,{stratum},patched,{unit},{error}" for unit, error in enumerate(errors) if error is not None]
        (self.folder / "scores.csv").write_text("\n".join(["checkpoint,stratum,route,unit,error", *rows]))
        return self.verify(scores="scores.csv")

    def query(self, sql):
        return dyneff.query(self.name, sql, workspace=self.folder).rows

    def events(self, kind):
        entries = [json.loads(path.read_text()) for path in self.folder.glob(f"registry/{self.name}/ledger/*.json")]
        return [e["event"] for e in sorted(entries, key=lambda e: e["time"]) if e["event"]["kind"] == kind]

    def cli(self, capsys, *arguments):
        """The exit code and the JSON object."""
        capsys.readouterr()
        code = run(["-C", str(self.folder), *arguments, "--json"])
        return code, json.loads(capsys.readouterr().out)

    def spawn(self, *arguments, launcher=("-m", "dyneff"), **options):
        command = [sys.executable, *launcher, "-C", str(self.folder), *arguments]
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)

    def copy(self, folder):
        shutil.copytree(self.folder, folder)
        return Workspace(folder, self.protocol)


def planted(folder, changes=None):
    space = Workspace(folder, planted_protocol(), changes)
    shutil.copy(ROOT / "tests/toys/planted.py", space.folder)
    for seed, name in enumerate("abc"):
        embedding = np.linalg.qr(np.random.default_rng(seed).normal(size=(12, 8)))[0]
        save_file(
            {"embedding": np.ascontiguousarray(embedding, dtype=np.float32)}, space.folder / f"{name}.safetensors"
        )
    return space


def with_model(folder, source, name, changes=None):
    """The planted study with the model `name`, which `source` defines."""
    space = planted(folder, {"panels.p.model.use": f"planted:{name}"} | (changes or {}))
    with (folder / "planted.py").open("a") as file:
        file.write(source)
    return space


def tabled(folder, changes=None):
    return Workspace(folder, table_protocol(), changes)


def texts(verdict, kind):
    return " ".join(caveat.text for caveat in verdict.caveats if caveat.kind == kind)


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)


def commit(folder):
    (folder / ".gitignore").write_text("runs/\nreports/\nscores.csv\n")
    git(folder, "add", "-A")
    git(folder, "commit", "-m", "work")


def released(name, folder):
    """Unpacks a workspace, and gives the verdict that its release gave."""
    shutil.unpack_archive(ROOT / f"tests/released/0.1.0/{name}.zip", folder)
    return json.loads((folder / "verdict.json").read_text())
