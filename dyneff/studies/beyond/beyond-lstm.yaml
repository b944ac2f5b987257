# The LSTM question again, on scenes in which a model has to use its observations.
format: 1
name: beyond-lstm
title: Does a low-rank carrier carry over to an LSTM on wide scenes?
prior_knowledge: >-
  Written after the study `beyond`, whose three LSTMs were trained on narrow scenes and ignored an edit even when
  they saw it, so that the question stayed open. There, rank 4 held for belief-gru on `wide` scenes. The authors'
  follow-up found that an affine map does not carry over to an LSTM (1 of 3 checkpoints), though the oracle does.
  These checkpoints did not exist when this protocol was frozen.
scope: Two discs on wide scenes, bounded velocity edits, one LSTM with the paper's recipe and thresholds.

world: {use: two-ball@1, noise: 0.01}
horizon: 12
visible: [0, 1, 2, 3, 4]

strata:
  W1: {scenes: wide, where: {history_contact: false, factual_contact: false, edited_contact: false}}
  W2: {scenes: wide, where: {history_contact: false, factual_contact: true, divergence: {min: 0.02}}}

edits:
  velocity:
    fields: [A.vx, A.vy, B.vx, B.vy]
    amplitudes: [0.0660007618367672, 0.1320015236735344, 0.2640030473470688]
    where: {edited_speed: {max: 0.6710998892784118}}

splits:
  training: {role: training, edits: velocity, anchors: [5, 6, 7, 8, 9], units_per_stratum: 408, seed: 111}
  fit: {role: fit, edits: velocity, anchors: [7], units_per_stratum: 512, seed: 112}
  development: {role: development, edits: velocity, anchors: [7], units_per_stratum: 256, seed: 113}
  confirmation: {role: confirmation, edits: velocity, anchors: [7], units_per_stratum: 256, seed: registration}

panels:
  lstm: {model: lstm@1, checkpoints: [310501, 310502, 310503], require: 2, train: {split: training, updates: 1680}}

carriers:
  velocity: {fit: fit}

coverage: 0.8
scales:
  A.x: 0.6472089235448364
  A.y: 0.6243559267725796
  A.vx: 0.4020797697996464
  A.vy: 0.39198204060541064
  B.x: 0.6867968750008838
  B.y: 0.5588272770105953
  B.vx: 0.40070553910696244
  B.vy: 0.3578059730529785
  relative_x: 1.0412499374862598
  relative_y: 0.8763870548144855
  relative_vx: 0.7427493042108881
  relative_vy: 0.7979702901749632
  mean_x: 0.32510647855373204
  mean_y: 0.3266522684669588
  mean_vx: 0.06287909000661222
  mean_vy: 0.07177086311727762
  summed_vx: 0.12575818001322445
  summed_vy: 0.14354172623455524
  energy: 0.06497246816756366
  distance: 0.3583920871169873
  touching: 1
thresholds:
  W1:
    {M1: 0.38875516163789126, M2: 0.6530927312234215, M3: 0.28744727060560543, M4: 0.3393832556356259, M5: 20.260185026563704}
  W2:
    {M1: 0.4669759655361256, M2: 0.6568131957898696, M3: 0.5513987778513324, M4: 0.25616304846974386, M5: 10.47115975990891}

controls:
  integrity:
    - {route: factual, must: pass}
    - {route: native, must: pass}
    - {route: full_hidden, must: equal, to: native, tolerance: 1.0e-6}
    - {route: sham, must: equal, to: factual, tolerance: 1.0e-7}
    - {route: no_patch, must: equal, to: factual, tolerance: 1.0e-7}
  negative:
    - {route: random, must: fail}
    - {route: wrong_object, must: be_worse, metrics: [M1], fraction: 0.8}
    - {route: wrong_time, must: be_worse, metrics: [M1], fraction: 0.8}

claims:
  adequacy:
    asks: Shown the edit, the LSTM rolls the edited future out.
    panel: lstm
    split: confirmation
    route: native
    controls: [integrity]

  capacity:
    asks: A rank-4 basis can hold the LSTM's change of state.
    needs: [adequacy]
    panel: lstm
    split: confirmation
    route: oracle
    carrier: velocity
    rank: 4
    controls: [integrity, negative]

  addressable:
    asks: An affine map onto that basis starts the edited future.
    needs: [adequacy]
    panel: lstm
    split: confirmation
    route: addressable
    carrier: velocity
    rank: 4
    controls: [integrity, negative]

  rank:
    asks: The smallest rank for the affine map.
    role: exploratory
    panel: lstm
    split: development
    route: addressable
    carrier: velocity
    rank: {smallest_of: [1, 2, 3, 4, 6, 8, 16]}
    controls: [integrity, negative]

diagnostics:
  spectrum: {kind: spectrum, panel: lstm, carrier: velocity}
  closure: {kind: closure, panel: lstm, split: development, carrier: velocity, rank: 4}
