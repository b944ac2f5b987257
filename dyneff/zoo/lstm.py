"""`lstm@1`: one LSTM cell over an encoding of the whole frame and the action.

The state is (h, c), each [unit, width / 2], so the patchable vector is [h; c]. The decoder reads h.
"""

import torch
from torch import Tensor, nn

from dyneff.zoo.discs import FLAG, DiscModel, check_width
from dyneff.zoo.layers import mlp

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

    def initial(self, batch: int) -> Pair:
        return self.mean.new_zeros(batch, self.width // 2), self.mean.new_zeros(batch, self.width // 2)

    def step(self, state: Pair, action: Tensor | None, observation: Tensor | None, noise: Tensor | None = None) -> Pair:
        """state (h, c), action [unit, 4] and observation [unit, 2, 6] to the next state."""
        count = len(state[0])
        # With nothing given, every unit has the same input, which is encoded once.
        given = self.mean.new_zeros(1 if action is None and observation is None else count, FRAME + ACTION)
        if observation is not None:
            values, flag = observation[..., :FLAG], observation[..., FLAG, None]
            given[:, :FRAME] = torch.cat([values * flag, flag], 2).flatten(1)
        if action is not None:
            given[:, FRAME:] = action
        after: Pair = self.cell(self.encoder(given).expand(count, -1), state)
        return after

    def decode(self, state: Pair) -> Tensor:
        fields: Tensor = self.decoder(state[0]) * self.std + self.mean
        return fields
