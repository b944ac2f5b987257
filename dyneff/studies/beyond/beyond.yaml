# The paper's open questions. Scales, amplitudes and the default thresholds are those of Liu and Chen
# (arXiv:2608.15156). All seeds are new, and the weights are trained from the recipes.
format: 1
name: beyond
title: Past the paper - other ranks, thresholds, scenes, horizons and models
prior_knowledge: >-
  The outcome of the study `paper` was known. A throwaway run on other checkpoints passed at rank 3, and at
  rank 4 on `wide` scenes. The authors' follow-up found that an affine map does not carry over to an LSTM
  (1 of 3 checkpoints), though the oracle does. These checkpoints were trained before freezing, and the panel
  `gru` was run on the calibration split. No patch had been tried on any of them.
scope: >-
  Two discs, bounded edits, and small recurrent models, three checkpoints of each. The claims are separate
  questions, so each outcome says more than their conjunction does.

world: {use: two-ball@1, noise: 0.01}
horizon: 12
visible: [0, 1, 2, 3, 4]

strata:
  S1: {scenes: apart, where: &free {history_contact: false, factual_contact: false, edited_contact: false}}
  S2: {scenes: head-on, where: &colliding {history_contact: false, factual_contact: true, divergence: {min: 0.02}}}
  W1: {scenes: wide, where: *free}
  W2: {scenes: wide, where: *colliding}

edits:
  velocity:
    fields: [A.vx, A.vy, B.vx, B.vy]
    amplitudes: [0.0660007618367672, 0.1320015236735344, 0.2640030473470688]
    where: {edited_speed: {max: 0.6710998892784118}}
  position:
    fields: [A.x, A.y, B.x, B.y]
    amplitudes: [0.05, 0.1, 0.2]
    where: {edited_distance: {min: 0.51}}  # the edit must not push one disc into the other

splits:
  training:
    {role: training, edits: velocity, strata: [S1, S2], anchors: [5, 6, 7, 8, 9], units_per_stratum: 408, seed: 101}
  fit:
    {role: fit, edits: velocity, strata: [S1, S2], anchors: [7], units_per_stratum: 512, seed: 102}
  calibration:
    {role: calibration, edits: velocity, strata: [S1, S2], anchors: [7], units_per_stratum: 256, seed: 103}
  development:
    {role: development, edits: velocity, strata: [S1, S2], anchors: [7], units_per_stratum: 256, seed: 104}
  confirmation:
    {role: confirmation, edits: velocity, strata: [S1, S2], anchors: [7], units_per_stratum: 256, seed: registration}
  long-confirmation:
    {role: confirmation, edits: velocity, strata: [S1, S2], anchors: [7], units_per_stratum: 256, seed: registration, horizon: 24}
  wide-training:
    {role: training, edits: velocity, strata: [W1, W2], anchors: [5, 6, 7, 8, 9], units_per_stratum: 408, seed: 105}
  wide-fit:
    {role: fit, edits: velocity, strata: [W1, W2], anchors: [7], units_per_stratum: 512, seed: 106}
  wide-development:
    {role: development, edits: velocity, strata: [W1, W2], anchors: [7], units_per_stratum: 256, seed: 107}
  wide-confirmation:
    {role: confirmation, edits: velocity, strata: [W1, W2], anchors: [7], units_per_stratum: 256, seed: registration}
  position-fit:
    {role: fit, edits: position, strata: [W1, W2], anchors: [7], units_per_stratum: 512, seed: 108}
  position-confirmation:
    {role: confirmation, edits: position, strata: [W1, W2], anchors: [7], units_per_stratum: 256, seed: registration}

panels:
  gru: {model: belief-gru@1, checkpoints: [310101, 310102, 310103], require: 2, train: &recipe {split: training, updates: 1680}}
  wide: {model: belief-gru@1, checkpoints: [310201, 310202, 310203], require: 2, train: {split: wide-training, updates: 1680}}
  lstm: {model: lstm@1, checkpoints: [310301, 310302, 310303], require: 2, train: *recipe}
  half: {model: {use: belief-gru@1, width: 96}, checkpoints: [310401, 310402, 310403], require: 2, train: *recipe}

carriers:
  velocity: {fit: fit}
  trained: {fit: fit, basis: trained, refine: {updates: 200, batch: 128, learning_rate: 0.01}}
  wide: {fit: wide-fit}
  position: {fit: position-fit}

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
  S1: &no-contact
    {M1: 0.38875516163789126, M2: 0.6530927312234215, M3: 0.28744727060560543, M4: 0.3393832556356259, M5: 20.260185026563704}
  S2: &contact
    {M1: 0.4669759655361256, M2: 0.6568131957898696, M3: 0.5513987778513324, M4: 0.25616304846974386, M5: 10.47115975990891}
  W1: *no-contact
  W2: *contact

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
  paired:
    - {route: no_patch, must: be_worse, metrics: [M1, M3], fraction: 0.8}
    - {route: random, must: be_worse, metrics: [M1, M3], fraction: 0.8}
    - {route: wrong_object, must: be_worse, metrics: [M1, M3], fraction: 0.8}
  harder:
    - {route: wrong_sign, must: be_worse, metrics: [M1], fraction: 0.8}
    - {route: random_in_carrier, must: be_worse, metrics: [M1], fraction: 0.8}
    - {route: random_in_carrier, must: fail}

claims:
  adequacy:
    asks: Shown the edit, the model rolls the edited future out.
    panel: gru
    split: confirmation
    route: native
    controls: [integrity]

  svd-rank:
    asks: The smallest rank on a finer grid than the paper's.
    role: exploratory
    panel: gru
    split: development
    route: addressable
    carrier: velocity
    rank: {smallest_of: [1, 2, 3, 4]}
    controls: [integrity, negative]

  rank-3:
    asks: Rank 3, which the paper never tested, passes.
    needs: [adequacy]
    panel: gru
    split: confirmation
    route: addressable
    carrier: velocity
    rank: 3
    controls: [integrity, negative]

  harder-controls:
    asks: Rank 4 also beats the flipped edit and a random direction inside the carrier.
    needs: [adequacy]
    panel: gru
    split: confirmation
    route: addressable
    carrier: velocity
    rank: 4
    controls: [integrity, negative, harder]

  # These thresholds are the output of `dyneff calibrate --panel gru --keep-scales`.
  tight-rank:
    asks: The smallest rank under thresholds that are calibrated on these models.
    role: exploratory
    panel: gru
    split: development
    route: addressable
    carrier: velocity
    rank: {smallest_of: [1, 2, 3, 4, 6, 8, 12, 16, 32]}
    controls: [integrity, negative]
    thresholds: &tight
      S1: {M1: 0.254128, M2: 0.362667, M3: 0.152099, M4: 0.185491, M5: 10.6402}
      S2: {M1: 0.128869, M2: 0.219465, M3: 0.162233, M4: 0.126287, M5: 9.61761}

  tight:
    asks: That rank meets the calibrated thresholds on unseen units.
    needs: [adequacy]
    panel: gru
    split: confirmation
    route: addressable
    carrier: velocity
    rank: {from: tight-rank}
    controls: [integrity, negative]
    thresholds: *tight

  long-adequacy:
    asks: The model, trained on 12 steps, rolls the edited future out for 24.
    panel: gru
    split: long-confirmation
    route: native
    controls: [integrity]

  long:
    asks: Rank 4 holds at twice the horizon.
    needs: [long-adequacy]
    panel: gru
    split: long-confirmation
    route: addressable
    carrier: velocity
    rank: 4
    controls: [integrity, negative]

  wide-adequacy:
    asks: Models trained on wide scenes roll the edited future out.
    panel: wide
    split: wide-confirmation
    route: native
    controls: [integrity]

  wide-rank:
    asks: The smallest rank on wide scenes.
    role: exploratory
    panel: wide
    split: wide-development
    route: addressable
    carrier: wide
    rank: {smallest_of: [1, 2, 3, 4, 6, 8, 16]}
    controls: [integrity, negative]

  wide:
    asks: Rank 4 holds on wide scenes.
    needs: [wide-adequacy]
    panel: wide
    split: wide-confirmation
    route: addressable
    carrier: wide
    rank: 4
    controls: [integrity, negative]

  # Ignoring a position edit meets the thresholds, so these claims are paired, unit by unit.
  position-seen:
    asks: On wide scenes, observing a position edit beats ignoring it.
    role: exploratory
    panel: wide
    split: position-confirmation
    route: native
    controls: [integrity, {route: no_patch, must: be_worse, metrics: [M1, M3], fraction: 0.8}]

  wide-position:
    asks: On wide scenes a position carrier is specific.
    needs: [wide-adequacy]
    panel: wide
    split: position-confirmation
    route: addressable
    carrier: position
    rank: 4
    controls: [integrity, paired]

  lstm-adequacy:
    asks: An LSTM rolls the edited future out.
    panel: lstm
    split: confirmation
    route: native
    controls: [integrity]

  lstm-rank:
    asks: The smallest rank for the LSTM.
    role: exploratory
    panel: lstm
    split: development
    route: addressable
    carrier: velocity
    rank: {smallest_of: [1, 2, 3, 4, 6, 8, 16]}
    controls: [integrity, negative]

  lstm-capacity:
    asks: A rank-4 basis can hold the LSTM's change of state.
    needs: [lstm-adequacy]
    panel: lstm
    split: confirmation
    route: oracle
    carrier: velocity
    rank: 4
    controls: [integrity, negative]

  lstm:
    asks: Rank 4 holds for the LSTM.
    needs: [lstm-adequacy]
    panel: lstm
    split: confirmation
    route: addressable
    carrier: velocity
    rank: 4
    controls: [integrity, negative]

  half-adequacy:
    asks: A model of half the width rolls the edited future out.
    panel: half
    split: confirmation
    route: native
    controls: [integrity]

  half:
    asks: Rank 4 holds at half the width.
    needs: [half-adequacy]
    panel: half
    split: confirmation
    route: addressable
    carrier: velocity
    rank: 4
    controls: [integrity, negative]

  trained-rank:
    asks: The smallest rank for a basis and map that are trained through the rollout.
    role: exploratory
    panel: gru
    split: development
    route: addressable
    carrier: trained
    rank: {smallest_of: [1, 2, 3]}
    controls: [integrity, negative]

  trained:
    asks: That rank holds on unseen units.
    needs: [adequacy]
    panel: gru
    split: confirmation
    route: addressable
    carrier: trained
    rank: {from: trained-rank}
    controls: [integrity, negative]

diagnostics:
  spectrum: {kind: spectrum, panel: gru, carrier: velocity}
  closure: {kind: closure, panel: gru, split: development, carrier: velocity, rank: 4}
  lstm-closure: {kind: closure, panel: lstm, split: development, carrier: velocity, rank: 4}
