# Can a low-rank patch of a GRU's hidden state change the velocity of the spring that it imagines?
format: 1
name: own-model
title: A low-rank carrier for velocity edits in a GRU on a damped spring
# Say what you had seen when you froze this file. Reviewers read it.
prior_knowledge: >-
  Started from dyneff's own-model template, whose outcome is known from its tutorial. The scales and
  thresholds come from the calibration split, with checkpoints from the same training script.
scope: Velocity edits of up to 0.8, one spring, one architecture.

# `module:factory`, beside this file or installed. The other keys are the factory's arguments.
world: {use: "adapter:Spring", damping: 0.2, noise: 0.01}
# Your code, and whatever else it reads. After `register`, a change to any of these is refused.
files: [adapter.py]
# Drawn once for each unit. All its routes share them.
actions: {source: uniform, low: [-0.5], high: [0.5]}
# Steps imagined after the anchor, with no observation.
horizon: 8

# A claim must hold in each stratum by itself. `scenes` is handed to the world's `start`.
strata:
  all: {scenes: default}

# Units cycle through the fields, both signs and the amplitudes.
edits:
  velocity: {fields: [v], amplitudes: [0.4, 0.8]}

# The anchor is the frame at which the model is patched. With `seed: registration` the confirmation
# units are drawn from the digest, so nobody can see them before this file is frozen.
splits:
  fit: {role: fit, edits: velocity, anchors: [5], units_per_stratum: 512, seed: 1}
  calibration: {role: calibration, edits: velocity, anchors: [5], units_per_stratum: 256, seed: 2}
  development: {role: development, edits: velocity, anchors: [5], units_per_stratum: 256, seed: 3}
  confirmation: {role: confirmation, edits: velocity, anchors: [5], units_per_stratum: 256, seed: registration}

# `python train.py` writes these files. They are pinned too.
panels:
  gru:
    model: {use: "adapter:GRU", width: 32}
    checkpoints: {a: weights/a.pt, b: weights/b.pt, c: weights/c.pt}
    require: 2

# A basis of hidden directions, and a linear map from the edit and the factual state onto it.
carriers:
  velocity: {fit: fit}

# A cell passes when this share of its units is within every threshold.
coverage: 0.8
# `dyneff calibrate` prints the next two blocks. M1 is the error of the edited field at the anchor,
# M3 that of the imagined future, and M4 that of the other fields at the anchor.
scales:
  x: 0.640043
  v: 0.676022
thresholds:
  all: {M1: 0.10368, M3: 0.1, M4: 0.1}

controls:
  # The model can do the task, and writing to its state has no side effect.
  integrity:
    - {route: factual, must: pass}
    - {route: native, must: pass}
    - {route: full_hidden, must: equal, to: native, tolerance: 1.0e-6}
    - {route: sham, must: equal, to: factual, tolerance: 1.0e-7}
    - {route: no_patch, must: equal, to: factual, tolerance: 1.0e-7}
  # No patch, a random patch of the same size and the opposite edit do not do as well.
  negative:
    - {route: no_patch, must: fail}
    - {route: random, must: fail}
    - {route: wrong_sign, must: be_worse, metrics: [M1, M3], fraction: 0.8}

claims:
  rank:
    asks: A patch made from the request and the factual state alone starts the edited future.
    role: exploratory
    panel: gru
    split: development
    route: addressable
    carrier: velocity
    rank: {smallest_of: [1, 2, 4, 8]}
    controls: [integrity, negative]

  # The one confirmatory claim. It gives the study's outcome.
  confirm:
    asks: At the selected rank, the patch works on unseen units.
    panel: gru
    split: confirmation
    route: addressable
    carrier: velocity
    rank: {from: rank}
    controls: [integrity, negative]
