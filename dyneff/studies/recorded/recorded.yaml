# Can a patch of a predictor's memory make it imagine the embeddings of a run that was pushed?
format: 2
name: recorded
title: A carrier for recorded pushes, judged in latent space
# Say what you had seen when you froze this file. Reviewers read it.
prior_knowledge: Started from dyneff's recorded template, which is known to be supported as it comes.
scope: The recorded pushes of one swinging light, one architecture.

# `python record.py` writes the file, and says what it holds. `fields` names the columns of its states.
world: {use: recorded@1, file: pairs.npz, fields: [x, v]}
files: [adapter.py]
# The file must hold this many frames after the anchor.
horizon: 8

strata:
  all: {}

# The sizes are in the file. The push came at frame 3, two frames before the anchor: one image shows no velocity.
edits:
  push: {fields: [v], reveal: 2}

# The splits take different pairs of the file, chosen by their seeds.
splits:
  fit: {role: fit, edits: push, anchors: [5], units_per_stratum: 256, seed: 1}
  development: {role: development, edits: push, anchors: [5], units_per_stratum: 128, seed: 2}
  confirmation: {role: confirmation, edits: push, anchors: [5], units_per_stratum: 256, seed: registration}

panels:
  predictor:
    model: {use: "adapter:Predictor", width: 32}
    # With no decoder, this leaf of the state is what is judged.
    latent: [embedding]
    # `python train.py` writes these.
    checkpoints: {a: weights/a.pt, b: weights/b.pt, c: weights/c.pt}
    require: 2

sites:
  memory: {leaves: [memory]}

carriers:
  svd: {fit: fit}

# Recovery is the share of the push's effect that a patch reproduces: 0 for doing nothing, and 1 for all of it.
# `recovery` covers the whole future. `at_end` asks that the effect lasts, so keep its step at the horizon.
metrics:
  at_end: {use: recovery@1, steps: [8]}

# This share of the pairs must meet both thresholds.
coverage: 0.8
thresholds:
  all: {recovery: {min: 0.5}, at_end: {min: 0.5}}

controls:
  usual:
    - {route: native, must: pass}
    - {route: random, must: fail}
    # A state that hardly moves scores well in latent space, so a claim must beat an effect that is held still.
    - {route: held, must: fail}

claims:
  rank:
    asks: A low-rank patch of the memory starts the pushed future.
    role: exploratory
    panel: predictor
    split: development
    route: addressable
    site: memory
    carrier: svd
    rank: {smallest_of: [1, 2, 4]}
    controls: [usual]

  # The one confirmatory claim. It gives the study's outcome.
  confirm:
    asks: At the selected rank, the patch works on other pairs.
    panel: predictor
    split: confirmation
    route: addressable
    site: memory
    carrier: svd
    rank: {from: rank}
    controls: [usual]
