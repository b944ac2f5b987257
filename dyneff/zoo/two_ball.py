"""`two-ball@1`: two equal discs in a square arena, after Liu and Chen (arXiv:2608.15156)."""

from collections.abc import Mapping

import numpy as np
from numpy.random import Generator

from dyneff import Array, Branches, InputError, Scenes, World, simulate

RADIUS = 0.25
TIME_STEP = 0.25
WALL = 4.75
MEAN = (0.010910557582974434, 0.008827612735331059, -0.0013239462859928608, 0.00020721465989481658)
STD = (0.6748629808425903, 0.6790841221809387, 0.2936058044433594, 0.2959529161453247)

_APART = ((-1.71, -0.67, 0.03, -0.05), (1.71, 0.66, 0.08, -0.02))
_HEAD_ON = ((-0.55, 0.0, 0.19, 0.0), (0.55, 0.0, -0.19, 0.0))
_JITTER = (0.05, 0.05, 0.015, 0.015)
_REVERSE = np.tile((1.0, 1.0, -1.0, -1.0), 2)
_SCENES = ("apart", "head-on", "head-on-timed", "wide")
_DESCRIPTIONS = {
    "apart": "two discs drift slowly, far from each other",
    "head-on": "two discs close head-on",
    "head-on-timed": "two discs close head-on, timed to first touch in a chosen frame",
    "wide": "two discs are anywhere near the centre, moving any way",
    "history_contact": "contact up to the anchor",
    "factual_contact": "contact after the anchor when there is no edit",
    "edited_contact": "contact after the anchor when there is an edit",
    "divergence": "the largest gap between the futures with and without the edit",
    "edited_speed": "the speed of the faster disc after the edit",
    "edited_distance": "the distance between the discs after the edit",
    "first_contact": "the frame in which the discs first touch when there is no edit",
    "phase": "frames from the first contact to the anchor, negative before contact",
}


class TwoBall(World):
    """An action is [A?, B?, impulse x, impulse y], applied at the start of the step."""

    fields = tuple(f"{disc}.{name}" for disc in "AB" for name in ("x", "y", "vx", "vy"))
    noise_size = 8
    indicators = ("touching",)
    descriptions = _DESCRIPTIONS

    def __init__(self, noise: float = 0.01) -> None:
        if isinstance(noise, bool) or not isinstance(noise, int | float) or noise < 0:
            raise InputError(f"world.noise is {noise!r}, but must be a number that is at least 0")
        self.noise = noise
        self.discs = {"radius": RADIUS, "arena": WALL + RADIUS, "centres": {d: [f"{d}.x", f"{d}.y"] for d in "AB"}}

    def step(self, state: Array, action: Array | None) -> Array:
        discs = state.reshape(-1, 2, 4)
        position, velocity = discs[..., :2], discs[..., 2:]
        if action is not None:
            velocity = velocity + action[:, :2, None] * action[:, None, 2:]
        gap, closing = position[:, 1] - position[:, 0], velocity[:, 1] - velocity[:, 0]
        a, b, c = _dot(closing, closing), _dot(gap, closing), _dot(gap, gap) - (2 * RADIUS) ** 2
        with np.errstate(invalid="ignore", divide="ignore"):
            moment = (-b - np.sqrt(b * b - a * c)) / a
        # Discs that already overlap have a negative earlier root, so they do not collide.
        hit = np.flatnonzero((b < 0) & (moment >= -1e-10) & (moment <= TIME_STEP + 1e-10))
        after = np.concatenate([position + TIME_STEP * velocity, velocity], axis=2)
        if len(hit):
            moment = moment[hit, None].clip(0, TIME_STEP)
            line = gap[hit] + moment * closing[hit]
            kick = line * (_dot(closing[hit], line) / _dot(line, line))[:, None]
            change = np.concatenate([(TIME_STEP - moment) * kick, kick], axis=1)
            after[hit] += np.stack([change, -change], axis=1)
        return _mirror(after).reshape(-1, 8)

    def observe(self, state: Array, noise: Array) -> Array:
        """[unit, disc, 6]: the noisy state normalised, the visibility flag, and the disc's tag."""
        frame = np.ones((len(state), 2, 6))
        frame[..., :4] = ((state + self.noise * noise).reshape(-1, 2, 4) - MEAN) / STD
        frame[:, 0, 5] = -1
        return frame

    def sample(self, scenes: Scenes, rng: Generator) -> Array:
        if scenes.name not in _SCENES:
            raise InputError(f'two-ball@1 has no scenes "{scenes.name}": choose from {", ".join(_SCENES)}')
        steps = scenes.frames - 1
        if scenes.name == "head-on-timed":
            return simulate(self, _timed(scenes, rng), steps, scenes.actions)
        if scenes.name == "wide":
            last = _wide(scenes.count, rng)
        elif scenes.name == "apart":
            last = _jitter(_APART, scenes.count, rng)
        else:
            last = _either_axis(_jitter(_HEAD_ON, scenes.count, rng), rng)
        history = simulate(self, last.reshape(-1, 8) * _REVERSE, steps, None)[:, ::-1] * _REVERSE
        return history if scenes.actions is None else simulate(self, history[:, 0], steps, scenes.actions)

    def features(self, branches: Branches) -> Mapping[str, Array]:
        anchor, edited = branches.anchor, branches.edited
        contact = _contact(branches.factual)
        first = np.where(contact.any(axis=1), contact.argmax(axis=1), np.nan)
        return {
            "history_contact": contact[:, : anchor + 1].any(axis=1),
            "factual_contact": contact[:, anchor + 1 :].any(axis=1),
            "edited_contact": _contact(edited[:, anchor:])[:, 1:].any(axis=1),
            "divergence": np.abs(edited - branches.factual)[:, anchor + 1 :].max(axis=(1, 2)),
            "edited_speed": _speeds(edited[:, anchor]).max(axis=1),
            "edited_distance": _distance(edited[:, anchor]),
            "first_contact": first,
            "phase": anchor - first,
        }

    def derived(self, state: Array) -> Mapping[str, Array]:
        a, b, names = state[:, :4], state[:, 4:], ("x", "y", "vx", "vy")
        distance = _distance(state)
        return {
            **{f"relative_{name}": (b - a)[:, k] for k, name in enumerate(names)},
            **{f"mean_{name}": (a + b)[:, k] / 2 for k, name in enumerate(names)},
            **{f"summed_{name}": (a + b)[:, k] for k, name in enumerate(names) if k > 1},
            "energy": (_speeds(state) ** 2).sum(axis=1) / 2,
            "distance": distance,
            "touching": (distance <= 2 * RADIUS + 1e-8).astype(float),
        }

    def violations(self, decoded: Array) -> Array:
        position, speed = decoded.reshape(*decoded.shape[:2], 2, 4)[..., :2], _speeds(decoded)
        moved = np.diff(position, axis=1)
        reach = TIME_STEP * np.maximum(speed[:, 1:], speed[:, :-1]) + 1e-8
        overlap = 2 * RADIUS - _distance(decoded).min(axis=1)
        outside = np.abs(position).max(axis=(1, 2, 3)) - WALL
        jump = (np.sqrt(_dot(moved, moved)) - reach).max(axis=(1, 2))
        terms: Array = np.stack([overlap, outside, jump], axis=1) / 0.01
        return terms


def _dot(left: Array, right: Array) -> Array:
    product: Array = left[..., 0] * right[..., 0] + left[..., 1] * right[..., 1]
    return product


def _distance(state: Array) -> Array:
    gap = state[..., 4:6] - state[..., 0:2]
    return np.sqrt(_dot(gap, gap))


def _speeds(state: Array) -> Array:
    velocity = state.reshape(*state.shape[:-1], 2, 4)[..., 2:]
    return np.sqrt(_dot(velocity, velocity))


def _contact(states: Array) -> Array:
    """[unit, frame]: the discs touch, or the velocities differ from the frame before."""
    jump = np.diff(states[..., [2, 3, 6, 7]], axis=1, prepend=states[:, :1, [2, 3, 6, 7]])
    contact: Array = (_distance(states) <= 2 * RADIUS + 1e-6) | (np.linalg.norm(jump, axis=2) > 1e-5)
    return contact


def _mirror(discs: Array) -> Array:
    """Reflect at the walls. In closed form, so that a wild decoded state cannot loop for ever."""
    position, velocity = discs[..., :2], discs[..., 2:]
    if (outside := np.abs(position) > WALL).any():
        bounces = np.round(position[outside] / (2 * WALL))
        sign = 1 - 2 * (bounces % 2)
        position[outside] = sign * (position[outside] - 2 * WALL * bounces)
        velocity[outside] *= sign
    return discs


def _jitter(centre: tuple[tuple[float, ...], ...], count: int, rng: Generator) -> Array:
    return np.add(centre, rng.uniform(-1, 1, (count, 2, 4)) * _JITTER)


def _either_axis(discs: Array, rng: Generator) -> Array:
    return np.where(rng.random((len(discs), 1, 1)) < 0.5, discs, discs[..., [1, 0, 3, 2]])


def _wide(count: int, rng: Generator) -> Array:
    position = np.zeros((count, 2, 2))
    while (near := np.linalg.norm(position[:, 1] - position[:, 0], axis=1) < 0.55).any():
        position[near] = rng.uniform(-1.25, 1.25, (int(near.sum()), 2, 2))
    speed, angle = rng.uniform(0.05, 0.4, (count, 2, 1)), rng.uniform(0, 2 * np.pi, (count, 2, 1))
    return np.concatenate([position, speed * np.cos(angle), speed * np.sin(angle)], axis=2)


def _timed(scenes: Scenes, rng: Generator) -> Array:
    """Head-on first states, with the gap set so that the first contact is in the condition's frame."""
    if "first_contact" not in scenes.condition:
        raise InputError("the scenes head-on-timed need a split whose `conditions` give `first_contact`")
    discs = _jitter(_HEAD_ON, scenes.count, rng)
    middle, across = discs[..., 0].mean(axis=1), discs[:, 1, 1] - discs[:, 0, 1]
    half = np.sqrt((2 * RADIUS) ** 2 - across**2) / 2
    discs[..., 0] = middle[:, None] + half[:, None] * (-1, 1)
    moment = TIME_STEP * (scenes.condition["first_contact"] - rng.random((scenes.count, 1, 1)))
    discs[..., :2] -= moment * discs[..., 2:]
    return _either_axis(discs, rng).reshape(-1, 8)
