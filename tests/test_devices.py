"""What another device needs, as far as the CPU and torch's `meta` device can show it."""

import pytest
import torch
from workspaces import TRAINED, planted, with_model

import dyneff
from dyneff.adapters.model import Frame
from dyneff.adapters.training import Episodes, episode_loss

HASTY = """

class Hasty(Planted):
    def __init__(self):
        super().__init__()
        {lowering}

    def decode(self, state):
        cuda, cudnn, mkldnn = torch.backends.cuda, torch.backends.cudnn, torch.backends.mkldnn
        for each in (cuda.matmul, cudnn.conv, cudnn.rnn, mkldnn.matmul, mkldnn.conv, mkldnn.rnn):
            assert each.fp32_precision in ("ieee", "none")
        assert torch.get_num_threads() == 1
        return super().decode(state)
"""
UNSTEADY = """

class Unsteady(Planted):
    calls = 0

    def decode(self, state):
        self.calls += Path("unsteady").exists()
        return super().decode(state) + 1e-3 * self.calls
"""


@pytest.mark.parametrize(
    "lowering",
    [
        "torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = True",
        "torch.set_float32_matmul_precision('medium')",
        "torch.backends.fp32_precision = 'tf32'",
        "torch.backends.cudnn.conv.fp32_precision = torch.backends.mkldnn.conv.fp32_precision = 'tf32'",
        "torch.set_num_threads(2)",
    ],
)
def test_a_factory_cannot_lower_the_precision_or_add_threads(tmp_path, lowering):
    assert with_model(tmp_path, HASTY.format(lowering=lowering), "Hasty").pilot().claims["rank"].selected == 2


def test_the_model_is_tested_on_another_device_before_an_attempt_can_bind(tmp_path):
    space = with_model(tmp_path, UNSTEADY, "Unsteady").register()
    (tmp_path / "unsteady").touch()
    with pytest.raises(dyneff.InputError, match="two different rollouts"):
        space.verify(compute=dyneff.Compute(device="cpu:0"))
    assert not space.events("exposed")
    (tmp_path / "unsteady").unlink()
    assert space.verify(compute=dyneff.Compute(device="cpu:0")).outcome == "supported"
    assert len(space.events("exposed")) == 1


def test_a_device_that_is_not_there_is_named(tmp_path):
    space = planted(tmp_path, TRAINED)
    with pytest.raises(dyneff.InputError, match="--device cuda:99"):
        dyneff.train(space.file, workspace=tmp_path, compute=dyneff.Compute(device="cuda:99"))


class StartsOnTheCPU(torch.nn.Linear):
    def initial(self, batch):
        return torch.zeros(batch, 2)

    def step(self, state, action, observation, noise):
        return state + self.bias if observation is None else state + self(observation)

    def decode(self, state):
        return state

    def loss(self, filtered, imagined, truth):
        return (torch.cat([filtered, imagined[:, 1:]], 1) - truth).square().mean()


def test_training_moves_the_first_state_to_the_device():
    model, ones = StartsOnTheCPU(2, 2, device="meta"), torch.ones(6, 2, device="meta")
    episodes = Episodes([Frame(None, ones[:3])], [Frame(None, ones)], [Frame()], torch.ones(6, 3, 2, device="meta"))
    episode_loss(model, episodes).backward()
    assert model.weight.grad.is_meta
