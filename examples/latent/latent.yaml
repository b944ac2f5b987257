# Can a patch of a predictor's memory make it imagine the embeddings of a film in which the car was pushed?
format: 2
name: latent
title: A carrier for recorded pushes of the mountain car, judged in latent space
prior_knowledge: >-
  The pairs were recorded and the checkpoints trained once. A pilot of this protocol in a scratch copy selected the
  trained carrier at rank 1, with a median recovery of 0.70, and `check` scored the models by themselves on pairs of
  the same file. No rule changed after that, and no patch had been tried outside the fit and development splits.
scope: >-
  Pushes of 0.01 and 0.02 near the bottom of the valley, under random forces. The predictors were trained on other
  films, which had random pushes. Truth is the model's own embedding of the pushed film, not the car's position.

world: {use: recorded@1, file: pairs.npz, fields: [position, velocity]}
files: [adapter.py, record.py, train.py]
horizon: 8

strata:
  all: {}

edits:
  push: {fields: [velocity], reveal: 2}

splits:
  fit: {role: fit, edits: push, anchors: [5], units_per_stratum: 256, seed: 1}
  development: {role: development, edits: push, anchors: [5], units_per_stratum: 128, seed: 2}
  confirmation: {role: confirmation, edits: push, anchors: [5], units_per_stratum: 256, seed: registration}

panels:
  predictor:
    model: "adapter:Predictor"
    latent: [embedding]
    checkpoints: {a: weights/a.safetensors, b: weights/b.safetensors, c: weights/c.safetensors}
    require: 2

sites:
  memory: {leaves: [memory]}

carriers:
  svd: {fit: fit}
  trained: {fit: fit, basis: trained}

coverage: 0.8
thresholds:
  all: {recovery: {min: 0.5}}

controls:
  usual:
    - {route: native, must: pass}
    - {route: random, must: fail}
    - {route: held, must: fail}
    - {route: wrong_sign, must: be_worse, metrics: [recovery], fraction: 0.8}

claims:
  scan:
    asks: A low-rank patch of the memory starts the pushed future.
    role: exploratory
    panel: predictor
    split: development
    route: addressable
    site: memory
    carrier: {best_of: [svd, trained]}
    rank: {smallest_of: [1, 2, 4]}
    controls: [usual]

  confirm:
    asks: The selected patch works on other pairs.
    panel: predictor
    split: confirmation
    route: addressable
    site: memory
    carrier: {from: scan}
    rank: {from: scan}
    controls: [usual]
