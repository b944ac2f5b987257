"""The script that a researcher would write instead of the study examples/dreamer, with the same fits and rollouts.

It is batched, uses all cores, and filters each history once. It prints one line of JSON.
"""

import time

START = time.perf_counter()

import json  # noqa: E402
import os  # noqa: E402
import sys  # noqa: E402
from pathlib import Path  # noqa: E402

import numpy as np  # noqa: E402
import torch  # noqa: E402

os.chdir(Path(__file__).parent.parent / "examples/dreamer")
sys.path.insert(0, ".")
from adapter import Dreamer, Reacher  # noqa: E402

HORIZON, SAMPLES, RANK, UPDATES, BATCH = 8, 4, 2, 200, 128
# Units, anchor, and the frames for which the edit is watched.
SPLITS = {
    "fit": (512, 4, 3),
    "development": (128, 4, 3),
    "glimpsed": (128, 4, 0),
    "late": (128, 10, 3),
    "confirmation": (256, 4, 3),
}


def simulate(world, rng, count, anchor, reveal):
    """Tensors with the unit first: both branches' observations to the anchor, and their outputs from it on."""
    actions, edit = rng.uniform(-1, 1, (count, anchor + HORIZON, 2)), np.zeros((count, 8))
    edit[np.arange(count), 4 + np.arange(count) % 2] = rng.choice([-6, -4, 4, 6], count)
    factual = [np.stack([world.start_one("default", rng) for _ in range(count)])]
    for frame in range(anchor + HORIZON):
        factual.append(world.step(factual[-1], actions[:, frame]))
    edited = [*factual[: anchor - reveal], factual[anchor - reveal] + edit]
    for frame in range(anchor - reveal, anchor + HORIZON):
        edited.append(world.step(edited[-1], actions[:, frame]))
    units = {"past": actions[:, :anchor], "future": actions[:, anchor:], "edit": edit[:, 4:6], "state": factual[anchor]}
    for name, states in {"factual": factual, "edited": edited}.items():
        units[name] = np.stack([world.observe(each, np.empty((count, 0))) for each in states[: anchor + 1]], axis=1)
        units[f"{name}_truth"] = np.stack([world.readout(each) for each in states[anchor:]], axis=1)
    return {name: torch.tensor(values, dtype=torch.float32) for name, values in units.items()}


def gap(first, second, scales):
    """first - second over the outputs, with the two angles taken the short way round."""
    angles, speeds = (first - second).split(2, dim=-1)
    return torch.cat([(angles + torch.pi) % (2 * torch.pi) - torch.pi, speeds], dim=-1) / scales


def anchor_step(model, units, before, branch="factual", patch=0):
    """The state at the anchor, with `patch` added to the posterior's logits, and those logits."""
    seen = []

    def add(module, inputs, logits):
        seen.append(logits[0])
        return logits + patch

    torch.manual_seed(1)
    with model.model.rssm.representation_model.register_forward_hook(add):
        return model.step(before, units["past"][:, -1], units[branch][:, -1], None), seen[0]


@torch.no_grad()
def observe(model, units, branch="factual"):
    """The states before and at the anchor, and each site's vector."""
    torch.manual_seed(0)
    before = model.step(model.initial(len(units["edit"])), None, units[branch][:, 0], None)
    for frame in range(1, units["past"].shape[1]):
        before = model.step(before, units["past"][:, frame - 1], units[branch][:, frame], None)
    state, logits = anchor_step(model, units, before, branch)
    both = torch.cat([state["recurrent"], state["sample"]], dim=1)
    return before, state, {"recurrent": state["recurrent"], "logits": logits, "both": both}


def patched(model, units, before, state, site, patch):
    if site == "logits":
        return anchor_step(model, units, before, patch=patch)[0]
    if site == "recurrent":
        return state | {"recurrent": state["recurrent"] + patch}
    return {name: state[name] + part for name, part in zip(("recurrent", "sample"), patch.chunk(2, dim=1), strict=True)}


def imagine(model, units, state, put_back=None):
    """Outputs [unit, step, output] from the anchor on, and the states. `put_back` replaces leaves after one step."""
    torch.manual_seed(2)
    states = [state]
    for step in range(HORIZON):
        states.append(model.step(states[-1], units["future"][:, step], None, None))
        if step == 0 and put_back:
            states[-1] |= put_back
    return torch.stack([model.decode(each) for each in states], dim=1), states


def rows_of(tensors, rows):
    return {name: values[rows] for name, values in tensors.items()}


def fit_methods(model, units, scales):
    """By site and method, a function from the edit and the factual state to the patch."""
    (before, state, hidden), edited = observe(model, units), observe(model, units, "edited")[2]
    features = torch.cat([units["edit"], units["state"]], dim=1)
    mean, spread = features.mean(0), features.std(0).clamp(min=1e-6)

    def design(edit, fields):
        return torch.cat([(torch.cat([edit, fields], dim=1) - mean) / spread, torch.ones(len(edit), 1)], dim=1)

    def ridge(inputs, targets):
        inputs = inputs.double()
        return torch.linalg.solve(inputs.T @ inputs + 1e-4 * torch.eye(inputs.shape[1]), inputs.T @ targets.double())

    def train(site, weights, basis):
        size = weights.norm(dim=0).max()
        weights, basis = (weights / size).requires_grad_(), basis.clone().requires_grad_()
        optimiser = torch.optim.Adam([weights, basis], lr=0.01)
        schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, UPDATES)
        for rows in torch.tensor(np.random.default_rng(0).integers(len(features), size=(UPDATES, BATCH))):
            batch = rows_of(units, rows)
            patch = size * design(batch["edit"], batch["state"]) @ weights @ basis
            start = patched(model, batch, rows_of(before, rows), rows_of(state, rows), site, patch)
            optimiser.zero_grad()
            gap(imagine(model, batch, start)[0], batch["edited_truth"], scales).square().mean().backward()
            optimiser.step()
            schedule.step()
        return (size * weights @ basis).detach()

    methods = {}
    for site in hidden:
        difference = edited[site] - hidden[site]
        basis = torch.linalg.svd(difference, full_matrices=False).Vh[:RANK]
        weights = ridge(design(units["edit"], units["state"]), difference @ basis.T).float()
        methods[site, "svd"] = lambda edit, fields, matrix=weights @ basis: design(edit, fields) @ matrix
        if site != "both":
            trained = train(site, weights, basis)
            methods[site, "trained"] = lambda edit, fields, matrix=trained: design(edit, fields) @ matrix
            probe = ridge(hidden[site] - hidden[site].mean(0), units["state"][:, 4:6])
            for name, directions in {"means": ridge(units["edit"], difference), "probe": probe.pinverse()}.items():
                methods[site, name] = lambda edit, fields, matrix=directions: edit @ matrix.float()
    return methods


@torch.no_grad()
def score(model, split, units, methods, scales):
    """Each route's recovery [unit], of the mean of its sampled rollouts."""
    true_effect = gap(units["edited_truth"], units["factual_truth"], scales)[:, 1:].flatten(1)
    units = rows_of(units, torch.arange(len(true_effect)).repeat(SAMPLES))
    before, state, _ = observe(model, units)
    baseline, factual_states = imagine(model, units, state)
    routes = {"factual": baseline, "native": imagine(model, units, observe(model, units, "edited")[1])[0]}

    def run(site, patch, put_back=None):
        return imagine(model, units, patched(model, units, before, state, site, patch), put_back)[0]

    patches = {key: method(units["edit"], units["state"]) for key, method in methods.items()}
    for (site, name), patch in patches.items():
        if (split, site) in [("development", "recurrent"), ("development", "logits"), ("confirmation", "recurrent")]:
            routes[f"{site}/{name}"] = run(site, patch)
    if split == "confirmation":
        noise = torch.nn.functional.normalize(torch.randn_like(patches["recurrent", "trained"]))
        routes["random"] = run("recurrent", noise * patches["recurrent", "trained"].norm(dim=1, keepdim=True))
        routes["wrong_sign"] = run("recurrent", methods["recurrent", "trained"](-units["edit"], units["state"]))
        for leaf, values in factual_states[1].items():
            routes[f"{leaf}_back"] = run("both", patches["both", "svd"], {leaf: values})
    effects = {name: gap(each, baseline, scales)[:, 1:].flatten(1) for name, each in routes.items()}
    means = {name: each.unflatten(0, (SAMPLES, -1)).mean(0) for name, each in effects.items()}
    return {name: 1 - (each - true_effect).norm(dim=1) / true_effect.norm(dim=1) for name, each in means.items()}


if __name__ == "__main__":
    world, rng, recoveries = Reacher(), np.random.default_rng(0), {}
    splits = {name: simulate(world, rng, *sizes) for name, sizes in SPLITS.items()}
    fit_units = splits.pop("fit")
    scales = fit_units["edited_truth"].std((0, 1))
    for checkpoint in "abc":
        model = Dreamer(f"weights/{checkpoint}.safetensors").eval().requires_grad_(False)
        methods = fit_methods(model, fit_units, scales)
        for split, units in splits.items():
            for route, recovery in score(model, split, units, methods, scales).items():
                recoveries.setdefault(f"{split}/{route}", []).append(recovery)
    medians = {name: round(torch.cat(each).median().item(), 2) for name, each in recoveries.items()}
    rollouts = SAMPLES * sum(len(torch.cat(each)) for each in recoveries.values())
    print(json.dumps({"seconds": time.perf_counter() - START, "rollouts": rollouts, "recovery": medians}))
