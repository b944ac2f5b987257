"""`belief-gru@1`: a GRU and a belief for each disc, and a GRU for the scene.

The state is [unit, width], laid out as [memory A, belief A, memory B, belief B, scene] in the proportions
3:1:3:1:4. Inside a step both discs go through one product, as [feature, 2 * unit] with A's units first.
"""

import torch
from torch import Tensor, nn

from dyneff.zoo.discs import FLAG, DiscModel, check_width
from dyneff.zoo.layers import GRU, Affine, affines, columns, finish, mlp, run, tanh_of_half

BELIEF_LIMIT = 3.0


class BeliefGRU(DiscModel):
    """The weights, under the names of the published checkpoint files."""

    def __init__(self, width: int = 192) -> None:
        super().__init__()
        check_width("belief-gru@1", width, 12)
        self.width = width
        slot, memory, belief = width // 3, width // 4, width // 12
        self.observation_encoder = mlp(6, 2 * slot, slot)
        self.action_encoder = mlp(4, 2 * slot, slot)
        self.message_network = mlp(width, 4 * slot, 2 * slot, slot)
        self.deterministic_update = nn.GRUCell(belief + 2 * slot, memory)
        self.global_update = nn.GRUCell(width, slot)
        self.prior_network = mlp(memory + 2 * slot, 4 * slot, 2 * slot, belief)
        self.posterior_network = mlp(memory + 2 * slot, 4 * slot, 2 * slot, belief)
        self.decoder = nn.ModuleDict({"network": mlp(width, 2 * width, width, 8)})

    def bind(self) -> "BoundBeliefGRU":
        return BoundBeliefGRU(self)

    def initial(self, batch: int) -> Tensor:
        return self.mean.new_zeros(batch, self.width)

    def step(
        self, state: Tensor, action: Tensor | None, observation: Tensor | None, noise: Tensor | None = None
    ) -> Tensor:
        return self.bind().step(state, action, observation, noise)

    def decode(self, state: Tensor) -> Tensor:
        return self.bind().decode(state)


class BeliefHead:
    """The bound prior or posterior network. Its evidence is an encoded action or observation, less `rest`."""

    def __init__(self, network: nn.Sequential, rest: Tensor) -> None:
        first, middle, last = affines(network)
        self.memory, scene, self.evidence = first.weight.tensor_split([-2 * len(rest), -len(rest)], dim=1)
        self.scene = Affine(scene, torch.addmm(first.bias, self.evidence, rest))
        self.layers = [middle, last.scaled(2 / BELIEF_LIMIT)]

    def __call__(self, memory: Tensor, scene: Tensor, evidence: Tensor | None) -> Tensor:
        shared = self.scene(scene)
        value = torch.cat([shared, shared], 1).addmm_(self.memory, memory)
        if evidence is not None:
            value.addmm_(self.evidence, evidence)
        return tanh_of_half(finish(self.layers, value), BELIEF_LIMIT)


class BoundBeliefGRU:
    """The model's arithmetic, with all that depends on the weights alone done once."""

    def __init__(self, model: BeliefGRU) -> None:
        slot = model.width // 3
        self.sizes = [model.width // 4, model.width // 12]
        self.initial = model.initial
        self.observation_encoder = affines(model.observation_encoder)
        self.action_encoder = affines(model.action_encoder)
        self.rest = run(self.action_encoder, model.mean.new_zeros(4, 1))
        # A disc's message reads (own, other, scene). In terms of A + B and A - B, the discs' first layers
        # differ only in a sign, which halves the products.
        first, *self.message_layers = affines(model.message_network)
        own, other, scene = first.weight.split(slot, dim=1)
        self.even = Affine(torch.cat([(own + other) / 2, scene], 1), first.bias)
        self.odd = (own - other) / 2
        self.disc_update = GRU(model.deterministic_update, self.rest)
        self.scene_update = GRU(model.global_update, self.rest)
        self.prior = BeliefHead(model.prior_network, self.rest)
        self.posterior = BeliefHead(model.posterior_network, torch.zeros_like(self.rest))
        self.decoder = model.physical(model.decoder["network"])

    def step(
        self, state: Tensor, action: Tensor | None, observation: Tensor | None, noise: Tensor | None = None
    ) -> Tensor:
        """state [unit, width], action [unit, 4] and observation [unit, 2, 6] to the next state."""
        a, b, scene = columns(state).chunk(3)
        disc_push, scene_push = (None, None) if action is None else self._pushes(action)
        even, odd = self.even(torch.cat([a + b, scene])), self.odd @ (a - b)
        message = finish(self.message_layers, torch.cat([even + odd, even - odd], 1))
        memory, belief = torch.cat([a, b], 1).split(self.sizes)
        memory = self.disc_update(torch.cat([belief, message]), disc_push, memory)
        memory_a, memory_b = memory.chunk(2, dim=1)
        belief_a, belief_b = belief.chunk(2, dim=1)
        scene = self.scene_update(torch.cat([memory_a, belief_a, memory_b, belief_b]), scene_push, scene)
        belief_a, belief_b = self._belief(memory, scene, disc_push, observation).chunk(2, dim=1)
        return torch.cat([memory_a, belief_a, memory_b, belief_b, scene]).mT

    def decode(self, state: Tensor) -> Tensor:
        return run(self.decoder, columns(state)).mT.contiguous()

    def _pushes(self, action: Tensor) -> tuple[Tensor, Tensor]:
        """How the encoded action differs from that of no action: for each disc, and for the scene."""
        target, impulse = action.mT.split(2)
        shared = torch.cat([impulse, impulse.norm(dim=0, keepdim=True)])
        by_disc = torch.cat([target.reshape(1, -1), shared.repeat(1, 2)])
        return run(self.action_encoder, by_disc) - self.rest, run(self.action_encoder, action.mT) - self.rest

    def _belief(self, memory: Tensor, scene: Tensor, push: Tensor | None, observation: Tensor | None) -> Tensor:
        if observation is None:
            return self.prior(memory, scene, push)
        seen = observation.permute(2, 1, 0).flatten(1)
        posterior = self.posterior(memory, scene, run(self.observation_encoder, seen))
        if (seen[FLAG] == 1).all():
            return posterior
        return torch.lerp(self.prior(memory, scene, push), posterior, seen[FLAG])
