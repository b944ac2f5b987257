"""The built-in models against a plain reference, and against numbers that must never move."""

import runpy
from itertools import accumulate
from pathlib import Path

import plain_model as plain
import pytest
import torch
from torch.testing import assert_close

from dyneff.adapters.model import Frame, bind
from dyneff.adapters.training import Episodes, episode_loss
from dyneff.adapters.tree import leaves
from dyneff.core.errors import InputError
from dyneff.core.model import Trainable
from dyneff.zoo.belief_gru import BeliefGRU
from dyneff.zoo.lstm import LSTM

YARDSTICK = Path(__file__).parents[2] / "shared" / "yardstick.py"
PLAIN = {
    BeliefGRU: (plain.belief_gru_step, plain.belief_gru_decode),
    LSTM: (plain.lstm_step, plain.lstm_decode),
}
UNITS, ANCHOR, HORIZON = 3, 4, 12

each_model = pytest.mark.parametrize("kind", [BeliefGRU, LSTM])


def advance(model, state, frames):
    return list(accumulate(frames, lambda before, frame: model.step(before, *frame.inputs), initial=state))[1:]


def decode(model, states):
    return torch.stack([model.decode(state) for state in states], dim=1)


def build(kind, width=192):
    torch.manual_seed(0)
    return kind(width)


def vector(state):
    return torch.cat(list(leaves(state).values()), 1)


def state_of(kind, values):
    return values if kind is BeliefGRU else tuple(values.chunk(2, 1))


def observation(flags):
    """Hidden discs keep their values, which a model must ignore."""
    frame = torch.randn(len(flags), 2, 6)
    frame[..., 4] = flags
    frame[..., 5] = torch.tensor([-1, 1])
    return frame


def episodes(acting):
    """Frames that are visible, mixed, flagged as hidden and absent."""

    def frame(rows, flags=None):
        action = torch.randn(rows, 4) if acting else None
        return Frame(action, None if flags is None else observation(torch.tensor(flags)))

    visible, mixed, hidden = [[1, 1]] * UNITS, [[1, 0], [0, 1], [0, 0]], [[0, 0]] * UNITS
    return Episodes(
        shared=[frame(UNITS, visible), frame(UNITS, mixed), frame(UNITS)],
        branched=[frame(2 * UNITS, hidden + mixed), frame(2 * UNITS, visible * 2)],
        future=[frame(2 * UNITS) for _ in range(HORIZON)],
        truth=0.4 * torch.randn(2 * UNITS, ANCHOR + 1 + HORIZON, 8),
    )


def spelled_out(given):
    """The action and observation of every frame, for both branches."""
    for action, seen, *_ in [*given.shared, *given.branched, *given.future]:
        action = torch.zeros(UNITS, 4) if action is None else action
        seen = observation(torch.zeros(UNITS, 2)) if seen is None else seen
        yield action.repeat(2 * UNITS // len(action), 1), seen.repeat(2 * UNITS // len(seen), 1, 1)


def assert_same_loss(model, ours, reference, theirs):
    assert_close(ours, theirs, rtol=1e-5, atol=0)
    names = [name for name, _ in model.named_parameters()]
    found = torch.autograd.grad(ours, list(model.parameters()))
    expected = torch.autograd.grad(theirs, list(reference.parameters()))
    for name, gradient, wanted in zip(names, found, expected, strict=True):
        assert (gradient - wanted).norm() <= 1e-4 * wanted.norm(), name


@each_model
@pytest.mark.parametrize("width", [192, 96, 12])
@pytest.mark.parametrize("acting", [pytest.param(False, id="no-action"), pytest.param(True, id="actions")])
def test_outputs_loss_and_gradients_match_the_plain_model(kind, width, acting):
    model, given = build(kind, width), episodes(acting)
    step, read_out = PLAIN[kind]
    weights = dict(model.named_parameters())
    vectors = [torch.zeros(2 * UNITS, width)]
    for action, seen in spelled_out(given):
        vectors.append(step(weights, vectors[-1], action, seen))
    decoded = torch.stack([read_out(weights, each) for each in vectors[1:]], 1)

    states = advance(model, model.initial(2 * UNITS), [Frame(*frame) for frame in spelled_out(given)])
    assert_close([vector(state) for state in states], vectors[1:], rtol=0, atol=2e-6)
    assert_close(decode(model, states), decoded, rtol=0, atol=2e-6)
    assert_same_loss(model, episode_loss(model, given), model, plain.loss(decoded, given.truth, ANCHOR))


@each_model
def test_a_patch_gets_its_gradient_through_frozen_weights(kind):
    model = build(kind, 24).requires_grad_(False)
    step, read_out = PLAIN[kind]
    start, bound = torch.randn(UNITS, 24, requires_grad=True), bind(model)
    expected = start
    for _ in range(3):
        expected = step(model.state_dict(), expected, torch.zeros(UNITS, 4), torch.zeros(UNITS, 2, 6))
    wanted = torch.autograd.grad(read_out(model.state_dict(), expected).sum(), start)
    for _ in range(2):  # one bound model serves many backward passes
        last = advance(bound, state_of(kind, start), [Frame()] * 3)[-1]
        assert_close(torch.autograd.grad(bound.decode(last).sum(), start), wanted, rtol=1e-4, atol=1e-7)


@each_model
@torch.inference_mode()
def test_a_state_written_back_gives_the_same_bits(kind):
    bound = bind(build(kind))
    state = bound.step(bound.initial(37), None, observation(torch.ones(37, 2)), None)
    rollouts = [
        decode(bound, [start, *advance(bound, start, [Frame()] * 3)])
        for start in (state, state_of(kind, vector(state).contiguous()))
    ]
    assert torch.equal(*rollouts)


@pytest.mark.skipif(not YARDSTICK.exists(), reason="the yardstick is not beside this checkout")
def test_belief_gru_is_the_yardstick():
    yardstick = runpy.run_path(str(YARDSTICK))
    torch.manual_seed(0)
    reference, model = yardstick["PlainModel"](), build(BeliefGRU)
    assert list(model.state_dict()) == list(reference.state_dict())
    assert_close(model.state_dict(), reference.state_dict(), rtol=0, atol=0)

    state = torch.randn(2 * UNITS, 192)
    mean, std = plain.normaliser(state)
    assert_close(model.decode(state), mean + std * reference.decode(state).flatten(1), rtol=0, atol=2e-6)
    for action, seen in spelled_out(episodes(acting=True)):
        assert_close(model.step(state, action, seen), reference.step(state, action, seen), rtol=0, atol=2e-6)

    given = episodes(acting=False)
    frames = torch.stack([seen for _, seen in spelled_out(given)][: ANCHOR + 1], 1)
    theirs = yardstick["loss"](reference, frames, ((given.truth - mean) / std).unflatten(2, (2, 4)))
    assert_same_loss(model, episode_loss(model, given), reference, theirs)


@pytest.mark.parametrize(
    ("kind", "parameters", "fields", "loss"),
    [
        pytest.param(
            BeliefGRU,
            496_200,
            [-2.605523, -0.460833, -0.412776, 0.599226, -1.561174, -0.40982, -0.140044, 0.914292],
            17.8497,
            id="belief-gru@1",
        ),
        pytest.param(
            LSTM,
            489_704,
            [-0.424163, -0.107521, 0.470189, 0.20611, 0.332137, -0.932527, 0.179799, -0.023271],
            4.68826,
            id="lstm@1",
        ),
    ],
)
def test_a_version_keeps_its_numbers(kind, parameters, fields, loss):
    model = build(kind)
    assert isinstance(model, Trainable)
    assert sum(weight.numel() for weight in model.state_dict().values()) == parameters
    # Larger weights than the initial ones, so that every layer leaves its mark on the result.
    model.load_state_dict({name: 3 * weight for name, weight in model.state_dict().items()})
    given = episodes(acting=True)
    last = advance(model, model.initial(UNITS), given.shared)[-1]
    assert model.decode(last)[0].tolist() == pytest.approx(fields, abs=2e-5)
    assert episode_loss(model, given).item() == pytest.approx(loss, rel=1e-4)


@pytest.mark.parametrize(
    ("kind", "width", "multiple"),
    [
        pytest.param(BeliefGRU, 100, 12, id="parts-are-not-whole"),
        pytest.param(BeliefGRU, 0, 12, id="zero"),
        pytest.param(LSTM, 97, 2, id="odd"),
        pytest.param(LSTM, -2, 2, id="negative"),
        pytest.param(LSTM, "96", 2, id="text"),
    ],
)
def test_an_impossible_width_is_bad_input(kind, width, multiple):
    with pytest.raises(InputError, match=f"use a positive multiple of {multiple},"):
        kind(width)
