# The scan of scan_yardstick.py, on its own weights and units, which `python export.py SCRIPT` writes here.
format: 2
name: scan
title: A scan of four layers and four ranks on a transformer
prior_knowledge: The weights are random, so only the time and the per-unit errors mean anything.

world: {use: recorded@1, file: pairs.npz, fields: [x, y, vx, vy]}
files: [adapter.py]
horizon: 11

strata:
  all: {}

edits:
  velocity: {fields: [vx, vy]}

splits:
  fit: {role: fit, edits: velocity, anchors: [16], units_per_stratum: 512, seed: 1}
  development: {role: development, edits: velocity, anchors: [16], units_per_stratum: 256, seed: 2}

panels:
  gpt:
    model: "adapter:Predictor"
    lead: 1
    checkpoints: {"0": weights/0.pt, "1": weights/1.pt, "2": weights/2.pt}
    require: 2

sites:
  L0: {module: gpt.h.0, token: -1}
  L1: {module: gpt.h.1, token: -1}
  L2: {module: gpt.h.2, token: -1}
  L3: {module: gpt.h.3, token: -1}

carriers:
  svd: {fit: fit, map: {ridge: 1.0e-9}}

metrics:
  error: "adapter:error"

coverage: 0.6
thresholds:
  all: {error: 1.5}

claims:
  scan:
    role: exploratory
    panel: gpt
    split: development
    route: addressable
    site: {best_of: [L0, L1, L2, L3]}
    carrier: svd
    rank: {smallest_of: [1, 2, 4, 8]}
    # With random weights no patch moves the error much, so a control that had to fail would leave nothing to select.
    controls: [{route: wrong_sign, must: pass}, {route: random, must: pass}]
