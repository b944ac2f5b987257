# Every built-in fit that has a closed form, at a site of 100,000 values, on 1,000 units.
format: 2
name: wide
title: Fitting at a wide site
prior_knowledge: The weights are random, so only the time and the memory mean anything.

world: "adapter:Ball"
files: [adapter.py]
horizon: 2

strata:
  all: {}

edits:
  velocity: {fields: [vx, vy], amplitudes: [0.4, 0.8], reveal: 1}

splits:
  fit: {role: fit, edits: velocity, anchors: [2], units_per_stratum: 1000, seed: 1}
  development: {role: development, edits: velocity, anchors: [2], units_per_stratum: 64, seed: 2}

panels:
  wide:
    model: {use: "adapter:Wide", width: 100000}
    load: factory
    probe: {fit: fit}
    checkpoints: {a: seed.txt}
    require: 1

carriers:
  svd: {fit: fit}
  means: {fit: fit, basis: mean_difference}
  probe: {fit: fit, basis: probe}

coverage: 0.8
thresholds:
  all: {recovery: {min: 0.5}}

claims:
  scan:
    role: exploratory
    panel: wide
    split: development
    route: addressable
    carrier: {best_of: [svd, means, probe]}
    rank: 2
    beside: [random]
