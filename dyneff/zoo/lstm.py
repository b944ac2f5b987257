"""`lstm@1`: one LSTM cell over an encoding of the whole frame and the action.

The state is (h, c), each [unit, width / 2], so the patchable vector is [h; c]. The decoder reads h.
"""

import torch
from torch import Tensor, nn

from dyneff.zoo.discs import FLAG, DiscModel, check_width
from dyneff.zoo.layers import Affine, affines, columns, mlp, run, tanh_of_half

Pair = tuple[Tensor, Tensor]

FRAME = 2 * (FLAG + 1)
"""Each disc's state and flag. The tags are left out, since a disc's place in the frame says the same."""

ACTION = 4


class LSTM(DiscModel):
    """The weights. At the same width they are about as many as belief-gru's."""

    def __init__(self, width: int = 192) -> None:
        super().__init__()
        check_width("lstm@1", width, 2)
        self.width = width
        size = width // 2
        self.encoder = mlp(FRAME + ACTION, 5 * size, 4 * size)
        self.cell = nn.LSTMCell(4 * size, size)
        self.decoder = mlp(size, 4 * size, 2 * size, 8)

    def bind(self) -> "BoundLSTM":
        return BoundLSTM(self)

    def initial(self, batch: int) -> Pair:
        return self.mean.new_zeros(batch, self.width // 2), self.mean.new_zeros(batch, self.width // 2)

    def step(self, state: Pair, action: Tensor | None, observation: Tensor | None, noise: Tensor | None = None) -> Pair:
        return self.bind().step(state, action, observation, noise)

    def decode(self, state: Pair) -> Tensor:
        return self.bind().decode(state)


class BoundLSTM:
    """The model's arithmetic, with all that depends on the weights alone done once."""

    def __init__(self, model: LSTM) -> None:
        cell = model.cell
        self.initial = model.initial
        self.encoder = affines(model.encoder)
        self.input = Affine(cell.weight_ih, (cell.bias_ih + cell.bias_hh)[:, None])
        self.recurrent = cell.weight_hh
        self.rest = self.input(run(self.encoder, model.mean.new_zeros(FRAME + ACTION, 1)))
        self.decoder = model.physical(model.decoder)

    def step(self, state: Pair, action: Tensor | None, observation: Tensor | None, noise: Tensor | None = None) -> Pair:
        """state (h, c), action [unit, 4] and observation [unit, 2, 6] to the next state."""
        hidden, cell = map(columns, state)
        gates = torch.addmm(self._drive(state[0], action, observation), self.recurrent, hidden)
        write, keep, candidate, show = gates.chunk(4)
        cell = torch.addcmul(keep.sigmoid() * cell, write.sigmoid(), tanh_of_half(2 * candidate))
        return (show.sigmoid() * tanh_of_half(2 * cell)).mT, cell.mT

    def decode(self, state: Pair) -> Tensor:
        return run(self.decoder, columns(state[0])).mT.contiguous()

    def _drive(self, hidden: Tensor, action: Tensor | None, observation: Tensor | None) -> Tensor:
        """What the frame and the action add to the gates."""
        if action is None and observation is None:
            return self.rest
        given = hidden.new_zeros(len(hidden), FRAME + ACTION)
        if observation is not None:
            values, flag = observation[..., :FLAG], observation[..., FLAG, None]
            given[:, :FRAME] = torch.cat([values * flag, flag], 2).flatten(1)
        if action is not None:
            given[:, FRAME:] = action
        return self.input(run(self.encoder, given.mT))
