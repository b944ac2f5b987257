"""two-ball@1 against exact solutions and conservation laws."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from dyneff.core.errors import InputError
from dyneff.core.world import Branches, Scenes, simulate
from dyneff.zoo.two_ball import TwoBall

WORLD = TwoBall()
REVERSE = np.tile([1, 1, -1, -1], 2)


def step(state, action=None):
    return WORLD.step(np.array([state], dtype=float), None if action is None else np.array([action]))[0]


def crowded(count=4000):
    """States that often collide, and stay far from the walls."""
    rng = np.random.default_rng(0)
    states = rng.uniform(-0.7, 0.7, (count, 8))
    return states[np.hypot(*(states[:, 4:6] - states[:, :2]).T) > 0.5]


def sample(name, count=2000, frames=8, **condition):
    return WORLD.sample(Scenes(name, count, frames, None, condition), np.random.default_rng(1))


@pytest.mark.parametrize(
    ("state", "expected"),
    [
        pytest.param([0, 0, 1, 2, 3, 3, -1, 0], [0.25, 0.5, 1, 2, 2.75, 3, -1, 0], id="free-flight"),
        pytest.param([0, 0, 0, 0, 1, 0, 0, 0], [0, 0, 0, 0, 1, 0, 0, 0], id="at-rest"),
        pytest.param([0, 0, 1, 0, 0.6, 0, 0, 0], [0.1, 0, 0, 0, 0.75, 0, 1, 0], id="hits-a-resting-disc"),
        pytest.param([0, 0, 0, 1, 0, 0.7, 0, -1], [0, -0.05, 0, -1, 0, 0.75, 0, 1], id="head-on-along-y"),
        pytest.param([0, 0, 1, 0, 0.5, 0, 0, 0], [0, 0, 0, 0, 0.75, 0, 1, 0], id="touching-at-the-start"),
        pytest.param([0, 0, 1, 0, 0.75, 0, 0, 0], [0.25, 0, 0, 0, 0.75, 0, 1, 0], id="touching-at-the-end"),
        pytest.param([0, 0, 1, 0, 0.7501, 0, 0, 0], [0.25, 0, 1, 0, 0.7501, 0, 0, 0], id="just-out-of-reach"),
        pytest.param(
            [0, 0, 1, 0, 0.5, 0.3, 0, 0],
            [0.154, -0.072, 0.36, -0.48, 0.596, 0.372, 0.64, 0.48],
            id="oblique-along-3-4-5",
        ),
        pytest.param([0, 0, 1, 0, 0.1, 0.51, 0, 0], [0.25, 0, 1, 0, 0.1, 0.51, 0, 0], id="near-miss"),
        pytest.param([0, 0, -1, 0, 0.5, 0, 0, 0], [-0.25, 0, -1, 0, 0.5, 0, 0, 0], id="touching-but-parting"),
        pytest.param([0, 0, 1, 0, 0.4, 0, 0, 0], [0.25, 0, 1, 0, 0.4, 0, 0, 0], id="already-overlapping"),
        pytest.param([0, 0, 8, 0, 1, 0, 0, 0], [0.5, 0, 0, 0, 2.5, 0, 8, 0], id="too-fast-to-tunnel"),
        pytest.param([4.7, 0, 1, 0, 0, 0, 0, 0], [4.55, 0, -1, 0, 0, 0, 0, 0], id="wall"),
        pytest.param([4.5, 0, 1, 0, 0, 0, 0, 0], [4.75, 0, 1, 0, 0, 0, 0, 0], id="on-the-wall"),
        pytest.param([0, 0, 0, 0, -4.7, 4.7, -1, 2], [0, 0, 0, 0, -4.55, 4.3, 1, -2], id="corner"),
        pytest.param([4, 2, 48, 0, 0, 0, 0, 0], [-3, 2, 48, 0, 0, 0, 0, 0], id="both-walls-in-one-step"),
        pytest.param([4.1, 0, 1, 0, 4.7, 0, 0, 0], [4.2, 0, 0, 0, 4.65, 0, -1, 0], id="collision-then-wall"),
    ],
)
def test_step(state, expected):
    assert_allclose(step(state), expected, atol=1e-12)


@pytest.mark.parametrize(
    ("action", "expected"),
    [
        pytest.param([1, 0, 0.4, -0.8], [0.1, -0.2, 0.4, -0.8, 2, 0, 0, 0], id="on-A"),
        pytest.param([0, 1, 0.4, -0.8], [0, 0, 0, 0, 2.1, -0.2, 0.4, -0.8], id="on-B"),
        pytest.param([0, 0, 0.4, -0.8], [0, 0, 0, 0, 2, 0, 0, 0], id="on-neither"),
        pytest.param([1, 0, 10, 0], [1.5, 0, 0, 0, 3, 0, 10, 0], id="causes-a-collision"),
    ],
)
def test_an_impulse_acts_at_the_start_of_the_step(action, expected):
    assert_allclose(step([0, 0, 0, 0, 2, 0, 0, 0], action), expected, atol=1e-12)


def test_momentum_and_energy_are_kept_away_from_walls():
    states = simulate(WORLD, crowded(), 12, None)
    velocity = states.reshape(len(states), 13, 2, 4)[..., 2:]
    assert (velocity[:, 0] != velocity[:, -1]).any(axis=(1, 2)).sum() > 300
    assert np.ptp(velocity.sum(axis=2), axis=1).max() < 1e-12
    assert np.ptp((velocity**2).sum(axis=(2, 3)), axis=1).max() < 1e-12
    assert np.hypot(*(states[..., 4:6] - states[..., :2]).T).min() > 0.5 - 1e-9


def test_the_simulator_runs_backwards():
    forward = simulate(WORLD, crowded(), 12, None)
    backward = simulate(WORLD, forward[:, -1] * REVERSE, 12, None)
    assert_allclose(backward[:, ::-1] * REVERSE, forward, atol=1e-9)


def test_step_leaves_its_input_alone_and_treats_units_apart():
    states = crowded(300) * 9
    before = states.copy()
    together = WORLD.step(states, None)
    assert_array_equal(states, before)
    assert_array_equal(together, [step(state) for state in states])


def test_wild_states_come_back_inside():
    states = np.random.default_rng(2).normal(0, 1e6, (200, 8))
    assert np.abs(WORLD.step(states, None)[:, [0, 1, 4, 5]]).max() <= 4.75 + 1e-6


def test_an_observation_is_the_noisy_state_normalised():
    mean = [0.010910557582974434, 0.008827612735331059, -0.0013239462859928608, 0.00020721465989481658]
    std = [0.6748629808425903, 0.6790841221809387, 0.2936058044433594, 0.2959529161453247]
    noise = np.array([[0, 0, 0, 0, *np.multiply(std, 100)]])
    frame = WORLD.observe(np.array([mean * 2]), noise)
    assert_allclose(frame, [[[0, 0, 0, 0, 1, -1], [1, 1, 1, 1, 1, 1]]], atol=1e-12)


@pytest.mark.parametrize("name", ["apart", "head-on", "wide", "head-on-timed"])
def test_histories_replay(name):
    history = sample(name, frames=12, first_contact=9)
    assert_allclose(simulate(WORLD, history[:, 0], 11, None), history, atol=1e-9)


def test_scenes_match_the_published_moments():
    states = np.concatenate([sample("apart")[:, -1], sample("head-on")[:, -1]])
    assert_allclose(states.mean(axis=0), [-0.995, -0.473, 0.063, 0.022, 0.992, 0.465, -0.007, -0.058], atol=0.03)
    assert_allclose(states.std(axis=0), [0.741, 0.284, 0.075, 0.099, 0.744, 0.298, 0.111, 0.077], atol=0.03)


def test_apart_has_its_centre_and_jitter():
    jitter = sample("apart")[:, -1] - [-1.71, -0.67, 0.03, -0.05, 1.71, 0.66, 0.08, -0.02]
    assert_allclose(jitter.max(axis=0), [0.05, 0.05, 0.015, 0.015] * 2, rtol=0.01)
    assert_allclose(jitter.min(axis=0), [-0.05, -0.05, -0.015, -0.015] * 2, rtol=0.01)


def test_wide_keeps_its_bounds():
    discs = sample("wide")[:, -1].reshape(-1, 2, 4)
    speed = np.linalg.norm(discs[..., 2:], axis=2)
    assert 1.24 < np.abs(discs[..., :2]).max() <= 1.25
    assert 0.55 <= np.linalg.norm(discs[:, 1, :2] - discs[:, 0, :2], axis=1).min() < 0.56
    assert_allclose([speed.min(), speed.max()], [0.05, 0.4], atol=0.001)


def test_features_of_a_collision():
    factual = simulate(WORLD, np.array([[0, 0, 1, 0, 1.1, 0, 0, 0.0]]), 4, None)
    future = simulate(WORLD, factual[:, 1] - [0, 0, 1, 0, 0, 0, 0, 0], 3, None)
    edited = np.concatenate([factual[:, :1], future], axis=1)
    found = {name: values[0] for name, values in WORLD.features(Branches(factual, edited, 1)).items()}
    assert found == pytest.approx(
        {
            "history_contact": False,
            "factual_contact": True,
            "edited_contact": False,
            "divergence": 1,
            "edited_speed": 0,
            "edited_distance": 0.85,
            "first_contact": 3,
            "phase": -2,
        }
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        pytest.param(lambda: sample("head_on"), "choose from apart, head-on", id="unknown-scenes"),
        pytest.param(lambda: sample("head-on-timed"), "first_contact", id="timed-without-a-time"),
        pytest.param(lambda: TwoBall(noise=-1), "at least 0", id="negative-noise"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()
