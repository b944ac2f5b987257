"""The built-in models and their loss, written for reading: one disc and one frame at a time.

Each function takes a state_dict. Actions and frames are always given, zero and hidden ones too.
"""

import torch
from torch.nn.functional import gelu, linear

from dyneff.zoo import two_ball


def normaliser(like):
    return like.new_tensor(two_ball.MEAN).repeat(2), like.new_tensor(two_ball.STD).repeat(2)


def network(weights, name, *inputs):
    value, index = torch.cat(inputs, 1), 0
    while f"{name}.{index}.weight" in weights:
        value = gelu(value) if index else value
        value = linear(value, weights[f"{name}.{index}.weight"], weights[f"{name}.{index}.bias"])
        index += 2
    return value


def cell_weights(weights, name):
    return [weights[f"{name}.{part}"] for part in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")]


def gru(weights, name, hidden, *inputs):
    return torch.gru_cell(torch.cat(inputs, 1), hidden, *cell_weights(weights, name))


def belief_gru_step(weights, vector, action, frame):
    slot_a, slot_b, scene = vector.chunk(3, 1)
    cut = slot_a.shape[1] * 3 // 4
    impulse = action[:, 2:]
    discs = []
    for disc, (own, other) in enumerate([(slot_a, slot_b), (slot_b, slot_a)]):
        act = network(weights, "action_encoder", action[:, disc, None], impulse, impulse.norm(dim=1)[:, None])
        message = network(weights, "message_network", own, other, scene)
        discs.append((gru(weights, "deterministic_update", own[:, :cut], own[:, cut:], message, act), act))
    mixed = [discs[0][0], slot_a[:, cut:], discs[1][0], slot_b[:, cut:]]
    scene = gru(weights, "global_update", scene, *mixed, network(weights, "action_encoder", action))
    parts = []
    for (memory, act), seen in zip(discs, frame.unbind(1), strict=True):
        evidence = network(weights, "observation_encoder", seen)
        prior = 3 * (network(weights, "prior_network", memory, scene, act) / 3).tanh()
        posterior = 3 * (network(weights, "posterior_network", memory, scene, evidence) / 3).tanh()
        flag = seen[:, 4, None]
        parts += [memory, flag * posterior + (1 - flag) * prior]
    return torch.cat([*parts, scene], 1)


def belief_gru_decode(weights, vector):
    mean, std = normaliser(vector)
    return mean + std * network(weights, "decoder.network", vector)


def lstm_step(weights, vector, action, frame):
    seen = [torch.where(disc[:, 4, None] == 1, disc[:, :5], 0) for disc in frame.unbind(1)]
    encoded = network(weights, "encoder", *seen, action)
    return torch.cat(torch.lstm_cell(encoded, vector.chunk(2, 1), *cell_weights(weights, "cell")), 1)


def lstm_decode(weights, vector):
    mean, std = normaliser(vector)
    return mean + std * network(weights, "decoder", vector.chunk(2, 1)[0])


def loss(decoded, truth, anchor):
    """decoded and truth [unit, time, 8], in physical units."""
    velocities = [2, 3, 6, 7]
    error = (decoded - truth) / normaliser(truth)[1]
    ahead = error[:, anchor:]
    change = total_weight = 0
    for now in range(anchor + 1, truth.shape[1]):
        jump = (truth[:, now] - truth[:, now - 1])[:, velocities].norm(dim=1)
        weight = 1 + torch.minimum(jump / 1.276299218698019, torch.ones_like(jump))
        change += weight @ ((error[:, now] - error[:, now - 1])[:, velocities] ** 2).mean(1)
        total_weight += weight.sum()
    return (
        (ahead**2).mean()
        + 0.2 * (error[:, anchor] ** 2).mean()
        + 0.2 * (error[:, : anchor + 1] ** 2).mean()
        + 0.5 * ((ahead[..., 4:] - ahead[..., :4]) ** 2).mean()
        + 0.25 * change / total_weight
    )
