# Can a low-rank patch of a GRU's hidden state change the velocity of the spring that it imagines?
format: 2
name: own-model
title: A low-rank carrier for velocity edits in a GRU on a damped spring
# Say what you had seen when you froze this file. Reviewers read it.
prior_knowledge: Started from dyneff's own-model template, whose outcome is known from its tutorial.

# `module:factory`, beside this file or installed. The other keys are the factory's arguments.
world: {use: "adapter:Spring", damping: 0.2, noise: 0.01}
# Your code, and whatever else it reads. After `register`, a change to any of these is refused.
files: [adapter.py]
actions: {source: uniform, low: [-0.5], high: [0.5]}
# Steps that the model imagines after the patch, with no observation.
horizon: 8
# Kinds of example. A claim must hold in each by itself.
strata: {all: {}}
# The change to the world that the patch should imitate. Both signs are used.
edits: {velocity: {fields: [v], amplitudes: [0.4, 0.8]}}

# The anchor is the frame at which the model is patched. With `seed: registration` the confirmation
# examples are drawn from the digest, so nobody can see them before this file is frozen.
splits:
  fit: {role: fit, edits: velocity, anchors: [5], units_per_stratum: 512, seed: 1}
  development: {role: development, edits: velocity, anchors: [5], units_per_stratum: 256, seed: 3}
  confirmation: {role: confirmation, edits: velocity, anchors: [5], units_per_stratum: 256, seed: registration}

# `python train.py` writes these files. They are pinned too.
panels:
  gru:
    model: {use: "adapter:GRU", width: 32}
    checkpoints: {a: weights/a.pt, b: weights/b.pt, c: weights/c.pt}
    require: 2

# A few hidden directions, and a linear map from the edit and the factual state onto them.
carriers: {velocity: {fit: fit}}

# Recovery is the part of the true change that a patch reproduces: 0 for doing nothing, and 1 for a perfect patch.
# `recovery` covers the whole future. These two cover one step each, so keep `at_end` at the horizon.
metrics:
  at_anchor: {use: recovery@1, steps: [0]}
  at_end: {use: recovery@1, steps: [8]}

# In this share of the examples, the patch must make the edit and little else, and the effect must last to the end.
coverage: 0.8
thresholds:
  all: {recovery: {min: 0.5}, at_anchor: {min: 0.75}, at_end: {min: 0.5}}

controls:
  # The model must follow an edit that it sees. Otherwise a clever patch could supply the physics.
  positive: [{route: native, must: pass}]
  # No patch, a random patch of the same length, and an effect that never evolves must not do as well.
  negative: [{route: no_patch, must: fail}, {route: random, must: fail}, {route: held, must: fail}]

claims:
  # Selects the smallest rank that works on the development examples.
  rank: {role: exploratory, panel: gru, split: development, route: addressable, carrier: velocity,
         rank: {smallest_of: [1, 2, 4, 8]}, controls: [positive, negative]}

  # The one confirmatory claim. It gives the study's outcome.
  confirm: {panel: gru, split: confirmation, route: addressable, carrier: velocity,
            rank: {from: rank}, controls: [positive, negative],
            asks: "At the selected rank, a patch starts the edited future on unseen examples."}
