# Can a low-rank patch of an RSSM's posterior change the angular velocity of the pendulum that it imagines?
format: 1
name: pendulum
title: A low-rank carrier for angular-velocity edits in torchrl's RSSM on Pendulum
prior_knowledge: >-
  These three checkpoints were trained once, after a short trial of the training script. They were
  calibrated twice: the first angle scale, 4.87, exceeded any possible error, so it was set to one radian.
  One pilot on the development split then selected rank 1 on all three. No rule changed after it, and no
  confirmation unit had been drawn.
scope: >-
  Angular-velocity edits of 1 and 2 rad/s, seven steps after Pendulum's own reset, under uniform random
  torques. The models see the state vector, not pixels, and were trained on episodes with random kicks.

world: "adapter:Pendulum"
files: [adapter.py, train.py]
actions: {source: uniform, low: [-2], high: [2]}
horizon: 10

strata:
  reset: {}

edits:
  spin: {fields: [angular_velocity], amplitudes: [1, 2]}

splits:
  fit: {role: fit, edits: spin, anchors: [7], units_per_stratum: 1024, seed: 1}
  calibration: {role: calibration, edits: spin, anchors: [7], units_per_stratum: 512, seed: 2}
  development: {role: development, edits: spin, anchors: [7], units_per_stratum: 512, seed: 3}
  confirmation: {role: confirmation, edits: spin, anchors: [7], units_per_stratum: 512, seed: registration}

panels:
  rssm:
    model: {use: "adapter:RSSM", belief: 64, latent: 8}
    checkpoints: {a: weights/a.safetensors, b: weights/b.safetensors, c: weights/c.safetensors}
    require: 2
    # The anchor's observation changes only the posterior. The model's `redraw` then moves the sample.
    site: [mean, std]

carriers:
  spin: {fit: fit}

coverage: 0.8
# From `dyneff calibrate`, except the angle's scale: the spread of an angle that goes right round is too
# lenient a unit, so it is one radian. The thresholds are those of `dyneff calibrate --keep-scales`.
scales:
  angle: 1
  angular_velocity: 4.8579
thresholds:
  reset: {M1: 0.1, M3: 0.1, M4: 0.1}

controls:
  integrity:
    - {route: factual, must: pass}
    - {route: native, must: pass}
    - {route: full_hidden, must: equal, to: native, tolerance: 1.0e-6}
    - {route: sham, must: equal, to: factual, tolerance: 1.0e-7}
    - {route: no_patch, must: equal, to: factual, tolerance: 1.0e-7}
  negative:
    - {route: no_patch, must: fail}
    - {route: random, must: fail}
    - {route: wrong_sign, must: be_worse, metrics: [M1, M3], fraction: 0.8}

claims:
  adequacy:
    asks: Shown the edit, the model rolls the edited future out.
    role: exploratory
    panel: rssm
    split: development
    route: native
    controls: [integrity]

  capacity:
    asks: Some small basis can hold the change that the edit makes to the posterior.
    role: exploratory
    needs: [adequacy]
    panel: rssm
    split: development
    route: oracle
    carrier: spin
    rank: {smallest_of: [1, 2, 4, 8]}
    controls: [integrity, negative]

  rank:
    asks: A patch made from the request and the factual state alone starts the edited future.
    role: exploratory
    needs: [adequacy]
    panel: rssm
    split: development
    route: addressable
    carrier: spin
    rank: {smallest_of: [1, 2, 4, 8]}
    controls: [integrity, negative]

  confirm:
    asks: At the selected rank, the patch works on unseen units.
    panel: rssm
    split: confirmation
    route: addressable
    carrier: spin
    rank: {from: rank}
    controls: [integrity, negative]

diagnostics:
  spectrum: {kind: spectrum, panel: rssm, carrier: spin}
  alignment: {kind: alignment, panel: rssm, split: development, carrier: spin, rank: {from: rank}}
