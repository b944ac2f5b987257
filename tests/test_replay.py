"""Replaying a recording must give the very bits of running the function."""

import pytest
import torch
from test_models import build, each_model, episodes, state_of

from dyneff.models.loop import Frame
from dyneff.models.replay import Replayed
from dyneff.models.training import gradients
from dyneff.runtime.subject import Subject, to_array


def assert_same_bits(found, expected):
    torch.testing.assert_close(found, expected, rtol=0, atol=0)


def counted(function):
    def wrapper(given):
        wrapper.calls += 1
        return function(given)

    wrapper.calls = 0
    return wrapper


@each_model
@pytest.mark.parametrize("width", [192, 12])
def test_an_update_replays_on_new_units_and_new_weights(kind, width):
    model = build(kind, width)
    function = counted(lambda given: gradients(model, given))
    replayed = Replayed(function)
    # The second kind of episode needs more memory, which moves that of the first.
    for acting in (False, False, False, True, True, False, True):
        given = episodes(acting)
        found = [each.clone() for each in replayed(given)]
        assert_same_bits(found, gradients(model, given))
        with torch.no_grad():
            for weight in model.parameters():
                weight += 0.01 * torch.randn_like(weight)
    assert function.calls == 4


@each_model
@pytest.mark.parametrize("probed", [False, True])
def test_each_rollout_of_a_checkpoint_is_its_own(kind, probed):
    model = build(kind, 24).requires_grad_(False)
    plain = Subject(model, model.bind(), [], None, None, None, torch.device("cpu"), torch.float32)
    frames = [Frame(torch.randn(5, 4)), Frame(), Frame()]
    for _ in range(2):
        subject = plain.with_probe(torch.randn(25, 8).numpy() if probed else None)
        starts = [state_of(kind, each) for each in torch.randn(4, 5, 24)]
        found = [to_array(subject.roll((start, frames))[0]) for start in starts]
        assert_same_bits(found, [to_array(subject.decode(subject.imagine(start, frames))) for start in starts])
        assert [each.proven for each in subject.roll.recordings.values()] == [True]


def test_a_branch_that_goes_the_other_way_is_run_afresh():
    function = counted(lambda value: [value + 1 if (value > 0).all() else value * 10])
    replayed = Replayed(function)
    results = [replayed(torch.tensor([number]))[0].item() for number in (0.5, 1.0, 2.0, -3.0, 4.0)]
    assert results == [1.5, 2, 3, -30, 5]
    assert function.calls == 3


def test_a_recording_that_misses_something_is_never_used():
    replayed = Replayed(lambda value: [torch.from_numpy(value.numpy() * 2) + 1])
    assert [replayed(torch.tensor([number]))[0].item() for number in (1.0, 2.0, 3.0, 4.0)] == [3, 5, 7, 9]


def test_a_kernel_that_cannot_be_replayed_leaves_the_function_in_use():
    replayed = Replayed(lambda value: [value.max(0).values + 1, value.cumsum(0)])
    for number in (1.0, 2.0, 3.0):
        assert [each.sum().item() for each in replayed(torch.tensor([number]))] == [number + 1, number]


def test_frames_without_tensors_tell_recordings_apart():
    replayed = Replayed(lambda given: [given[0] * len(given)])
    results = [replayed([torch.ones(1), *[None] * count])[0].item() for count in (1, 2) * 3]
    assert results == [2, 3] * 3


def test_memory_is_used_again_but_never_that_of_a_result():
    def chain(value):
        early = value.cos()
        for _ in range(100):
            value = value.sigmoid() * 3
        return [early[1:], value]

    replayed = Replayed(chain)
    for given in torch.randn(4, 1024, generator=torch.Generator().manual_seed(0)):
        before = given.clone()
        assert_same_bits(replayed(given), chain(given))
        assert_same_bits(given, before)
    assert len(replayed.memory) == 3 * given.nbytes
