"""The trainer, on the built-in models and on a small model with a nested state."""

from types import SimpleNamespace

import pytest
import torch
from torch import nn

from dyneff.adapters.model import Frame
from dyneff.adapters.training import Episodes, episode_loss, learning_rate, train
from dyneff.core.errors import RunError
from dyneff.zoo.belief_gru import BeliefGRU
from dyneff.zoo.lstm import LSTM

PAPER = {
    "updates": 1680,
    "batch": 96,
    "learning_rate": 1.5e-3,
    "final_learning_rate": 1.5e-4,
    "weight_decay": 1e-5,
    "decay_every": 24,
    "clip": 5.0,
}


def recipe(**changes):
    return SimpleNamespace(**PAPER | changes)


class Holder(nn.Module):
    """Holds a linear reading of the last frame that it saw. It has no `bind`."""

    def __init__(self):
        super().__init__()
        self.reader = nn.Linear(12, 8)
        self.unused = nn.Parameter(torch.ones(1))

    def initial(self, batch):
        return {"held": [torch.zeros(batch, 8)], "age": torch.zeros(batch, dtype=torch.long)}

    def step(self, state, action, observation, noise):
        held = state["held"] if observation is None else [self.reader(observation.flatten(1))]
        return {"held": held, "age": state["age"] + 1}

    def decode(self, state):
        return state["held"][0]

    def loss(self, filtered, imagined, truth):
        assert torch.equal(filtered[:, -1], imagined[:, 0])
        return (torch.cat([filtered, imagined[:, 1:]], 1) - truth).square().mean()


def still_discs(update, history=1):
    """Discs that stay where they are seen. The edit moves them at the anchor."""
    before, edited = torch.randn(2, 8, 2, 4, generator=torch.Generator().manual_seed(update % 2)) / 2
    after = torch.cat([before, edited])

    def seen(values):
        return Frame(observation=torch.cat([values, torch.ones(len(values), 2, 2)], 2))

    truth = torch.stack([before.repeat(2, 1, 1)] * history + [after] * 3, 1).flatten(2)
    return Episodes([seen(before)] * history, [seen(after)], [Frame()] * 2, truth)


def test_the_rate_follows_torchs_cosine_schedule_once_a_period():
    optimiser = torch.optim.SGD(Holder().parameters(), lr=1.5e-3)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, T_max=70, eta_min=1.5e-4)
    for start in range(0, 1680, 24):
        rates = [learning_rate(recipe(), update) for update in (start, start + 23)]
        assert rates == pytest.approx(schedule.get_last_lr() * 2)
        optimiser.step()
        schedule.step()


@pytest.mark.parametrize(
    "build",
    [
        pytest.param(lambda: BeliefGRU(24), id="belief-gru"),
        pytest.param(lambda: LSTM(24), id="lstm"),
        pytest.param(Holder, id="nested-state"),
    ],
)
def test_training_lowers_the_loss_and_repeats(build):
    results = []
    for _ in range(2):
        torch.manual_seed(1)
        model = build()
        first = episode_loss(model, still_discs(1)).item()
        last = train(model, still_discs, recipe(updates=30, learning_rate=0.02), lambda done: None)
        assert last < 0.7 * first
        results.append(model.state_dict())
    torch.testing.assert_close(*results, rtol=0, atol=0)


@pytest.mark.parametrize("kind", [BeliefGRU, LSTM])
def test_a_subclass_is_not_replayed_and_gets_the_same_weights(kind):
    class Counting(kind):
        losses = 0

        def loss(self, *branches):
            self.losses += 1
            return super().loss(*branches)

    model, own = kind(24), Counting(24)
    own.load_state_dict(model.state_dict())
    for each in (model, own):
        train(each, lambda update: still_discs(update, 1 + update % 3), recipe(updates=9), lambda done: None)
    assert own.losses == 9
    torch.testing.assert_close(model.state_dict(), own.state_dict(), rtol=0, atol=0)


def test_training_is_clipped_adamw_on_the_schedule():
    model, reference = Holder(), Holder()
    reference.load_state_dict(model.state_dict())
    settings = {"learning_rate": 0.1, "final_learning_rate": 0.02, "weight_decay": 0.3, "clip": 0.01}
    done = []
    last = train(model, still_discs, recipe(updates=3, decay_every=2, **settings), done.append)
    for_reference = torch.optim.AdamW(reference.parameters(), weight_decay=0.3)
    for update, rate in enumerate([0.1, 0.1, 0.06]):
        for_reference.param_groups[0]["lr"] = rate
        for_reference.zero_grad()
        loss = episode_loss(reference, still_discs(update))
        loss.backward()
        nn.utils.clip_grad_norm_(reference.parameters(), 0.01)
        for_reference.step()
    torch.testing.assert_close(model.state_dict(), reference.state_dict())
    assert last == pytest.approx(loss.item(), rel=1e-5)
    assert done == [2, 3]


def test_an_edit_may_come_at_the_first_frame():
    model, given = Holder(), still_discs(0, history=0)
    error = model.reader(given.branched[0].observation.flatten(1)) - given.truth[:, 0]
    torch.testing.assert_close(episode_loss(model, given), error.square().mean())


def test_a_loss_that_is_not_finite_breaks_the_run():
    def draw(update):
        given = still_discs(update)
        return given._replace(truth=given.truth * torch.nan) if update == 2 else given

    with pytest.raises(RunError, match="diverged at update 3 of 5"):
        train(Holder(), draw, recipe(updates=5), lambda done: None)
