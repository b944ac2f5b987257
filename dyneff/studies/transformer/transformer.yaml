# At which layer can a patch of a transformer's residual stream change the velocity of the ball that it imagines?
format: 2
name: transformer
title: A layer scan for velocity edits in a transformer
# Say what you had seen when you froze this file. Reviewers read it.
prior_knowledge: Started from dyneff's transformer template, which is known to be supported as it comes.
scope: Velocity edits of up to 0.8, one ball, one architecture.

world: "adapter:Ball"
# Your code, and whatever else it reads. After `register`, a change to any of these is refused.
files: [adapter.py]
# Steps imagined after the anchor, with no observation.
horizon: 6

strata:
  all: {}

edits:
  velocity: {fields: [vx, vy], amplitudes: [0.4, 0.8]}

# The anchor is the token at which the model is patched. The confirmation units are drawn from the
# registration's digest, so nobody can see them before this file is frozen.
splits:
  fit: {role: fit, edits: velocity, anchors: [5], units_per_stratum: 256, seed: 1}
  development: {role: development, edits: velocity, anchors: [5], units_per_stratum: 128, seed: 2}
  confirmation: {role: confirmation, edits: velocity, anchors: [5], units_per_stratum: 256, seed: registration}

panels:
  gpt:
    model: {use: "adapter:Transformer", width: 32, layers: 2}
    # `decode` gives the frame after the one just consumed.
    lead: 1
    # `python train.py` writes these. For `save_pretrained` folders, add `load: factory`.
    checkpoints: {a: weights/a.safetensors, b: weights/b.safetensors, c: weights/c.safetensors}
    require: 2

# Each site is a block's output, [unit, token, width], at the anchor's token. Paths start from the adapter's module.
sites:
  L0: {module: gpt.h.0, token: -1}
  L1: {module: gpt.h.1, token: -1}

carriers:
  svd: {fit: fit}

# Recovery is the share of the edit's true effect that a patch reproduces: 0 for doing nothing, and 1 for all of it.
# `recovery` covers the whole future, and these the first and the last predicted frame. Keep `at_end` at the horizon.
metrics:
  at_start: {use: recovery@1, steps: [0]}
  # The position shows whether the model acts on the new velocity, and does not merely repeat it.
  at_end: {use: recovery@1, steps: [6], fields: [x, y]}

# This share of the units must meet every threshold.
coverage: 0.8
thresholds:
  all: {recovery: {min: 0.5}, at_start: {min: 0.75}, at_end: {min: 0.5}}

controls:
  usual:
    # Shown the edit, the model follows it.
    - {route: native, must: pass}
    # A random patch of the same size, an effect that never evolves, and the opposite edit do not do as well.
    - {route: random, must: fail}
    - {route: held, must: fail}
    - {route: wrong_sign, must: be_worse, metrics: [recovery], fraction: 0.8}

claims:
  scan:
    asks: At some layer, a low-rank patch starts the edited future.
    role: exploratory
    panel: gpt
    split: development
    route: addressable
    site: {best_of: [L0, L1]}
    carrier: svd
    rank: {smallest_of: [1, 2, 4]}
    controls: [usual]

  # The one confirmatory claim. It gives the study's outcome.
  confirm:
    asks: At the selected layer and rank, the patch works on unseen units.
    panel: gpt
    split: confirmation
    route: addressable
    site: {from: scan}
    carrier: svd
    rank: {from: scan}
    controls: [usual]
