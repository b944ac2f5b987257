"""A predictor of its own image embeddings, from torchrl's layers. It has no decoder."""

import torch
from torch import Tensor, nn
from torchrl.modules import MLP, ConvNet, GRUCell

State = dict[str, Tensor]


class Predictor(nn.Module):
    def __init__(self, embedding: int = 2, memory: int = 64) -> None:
        super().__init__()
        self.sizes = {"embedding": embedding, "memory": memory}
        self.convolutions = ConvNet(1, num_cells=[8, 16], kernel_sizes=[4, 3], strides=2)
        self.encoder = MLP(16 * 4 * 7, embedding, num_cells=[64], activation_class=nn.ELU)
        self.cell = GRUCell(embedding + 1, memory)
        self.predictor = MLP(memory + 1, embedding, num_cells=[64], activation_class=nn.ELU)

    def embed(self, images: Tensor) -> Tensor:
        """uint8 images [unit, 20, 32] as [unit, embedding]."""
        return self.encoder(self.convolutions(1 - images[:, None] / 255))

    def advance(self, memory: Tensor, force: Tensor, embedding: Tensor | None) -> State:
        if embedding is None:
            embedding = self.predictor(memory, force)
        return {"embedding": embedding, "memory": self.cell(torch.cat([embedding, force], dim=1), memory)}

    def initial(self, batch: int) -> State:
        return {name: torch.zeros(batch, size) for name, size in self.sizes.items()}

    def step(self, state: State, action: Tensor | None, observation: Tensor | None, noise: None) -> State:
        memory = state["memory"]
        force = memory.new_zeros(len(memory), 1) if action is None else action
        return self.advance(memory, force, None if observation is None else self.embed(observation))
