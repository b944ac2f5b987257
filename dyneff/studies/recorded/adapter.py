"""A model with no decoder, as dyneff sees it. Replace it with your own. Recorded pairs need no world."""

import torch
from torch import Tensor, nn

State = dict[str, Tensor]


class Predictor(nn.Module):
    """It embeds each image, and predicts the next embedding from a recurrent memory."""

    def __init__(self, pixels: int = 16, width: int = 32) -> None:
        super().__init__()
        self.encoder = nn.Sequential(nn.Linear(pixels, width), nn.Tanh(), nn.Linear(width, 1))
        self.cell = nn.GRUCell(1, width)
        self.head = nn.Linear(width, 1)

    def initial(self, batch: int) -> State:
        return {"memory": torch.zeros(batch, self.cell.hidden_size)}

    def step(self, state: State, action: None, observation: Tensor | None, noise: None) -> State:
        # The panel's `latent` names this leaf. Its truth is what the encoder makes of the recorded future.
        embedding = self.head(state["memory"]) if observation is None else self.encoder(observation)
        return {"embedding": embedding, "memory": self.cell(embedding, state["memory"])}
