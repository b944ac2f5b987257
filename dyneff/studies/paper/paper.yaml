# The study of Liu and Chen, "Low-Rank Dynamics-Effective Latent Carriers for Counterfactual Rollout in
# Learned World Models" (arXiv:2608.15156). Scales, thresholds, amplitudes and model seeds are theirs.
# Scenes, split seeds and the observation noise are not published, and are ours.
format: 1
name: paper
title: A low-rank carrier for velocity edits in a two-disc world model
prior_knowledge: >-
  A replication. The published outcome was known, and this protocol was run, confirmation splits
  included, while dyneff was being built. No seed or threshold was changed to get a verdict.
scope: >-
  Bounded velocity edits, two discs, narrow scenes, one architecture. The selected rank is the smallest
  tested rank of an intervention interface. It is not the dimension of the model's state.

# What is simulated, and what the model sees of it. The anchor is always seen.
world: {use: two-ball@1, noise: 0.01}
horizon: 12
visible: [0, 1, 2, 3, 4]

# A claim must hold in each stratum by itself.
strata:
  S1:
    scenes: apart
    where: {history_contact: false, factual_contact: false, edited_contact: false}
  S2:
    scenes: head-on
    where: {history_contact: false, factual_contact: true, divergence: {min: 0.02}}
  timed: {scenes: head-on-timed}

edits:
  velocity:
    fields: [A.vx, A.vy, B.vx, B.vy]
    amplitudes: [0.0660007618367672, 0.1320015236735344, 0.2640030473470688]
    where: &slow {edited_speed: {max: 0.6710998892784118}}
  position:
    fields: [A.x, A.y, B.x, B.y]
    amplitudes: [0.05, 0.1, 0.2]
    where: *slow
  joint:
    fields: [A.vx, A.vy, B.vx, B.vy]
    amplitudes: [0.0660007618367672, 0.1320015236735344]
    together: true
    where: *slow

# Sizes are for each stratum at each anchor or condition.
splits:
  training:
    {role: training, edits: velocity, strata: [S1, S2], anchors: [5, 6, 7, 8, 9], units_per_stratum: 408, seed: 1}
  fit:
    {role: fit, edits: velocity, strata: [S1, S2], anchors: [7], units_per_stratum: 512, seed: 2}
  development:
    {role: development, edits: velocity, strata: [S1, S2], anchors: [7], units_per_stratum: 256, seed: 3}
  confirmation:
    {role: confirmation, edits: velocity, strata: [S1, S2], anchors: [7], units_per_stratum: 256, seed: 4}
  temporal-fit:
    {role: fit, edits: velocity, strata: [S1, S2], anchors: [5, 6, 7, 8, 9], units_per_stratum: 128, seed: 5}
  temporal-confirmation:
    {role: confirmation, edits: velocity, strata: [S1, S2], anchors: [5, 6, 7, 8, 9], units_per_stratum: 128, seed: 6}
  position-fit:
    {role: fit, edits: position, strata: [S1, S2], anchors: [7], units_per_stratum: 512, seed: 7}
  position-development:
    {role: development, edits: position, strata: [S1, S2], anchors: [7], units_per_stratum: 768, seed: 8}
  joint-fit:
    {role: fit, edits: joint, strata: [S1, S2], anchors: [7], units_per_stratum: 512, seed: 9}
  joint-development:
    {role: development, edits: joint, strata: [S1, S2], anchors: [7], units_per_stratum: 256, seed: 10}
  phase-fit:
    role: fit
    edits: velocity
    strata: [timed]
    units_per_stratum: 128
    seed: 11
    conditions: &phases  # the anchor is first_contact + phase
      - {first_contact: 8, phase: -3, anchor: 5}
      - {first_contact: 8, phase: -2, anchor: 6}
      - {first_contact: 8, phase: -1, anchor: 7}
      - {first_contact: 8, phase: 0, anchor: 8}
      - {first_contact: 8, phase: 1, anchor: 9}
      - {first_contact: 8, phase: 2, anchor: 10}
      - {first_contact: 9, phase: -3, anchor: 6}
      - {first_contact: 9, phase: -2, anchor: 7}
      - {first_contact: 9, phase: -1, anchor: 8}
      - {first_contact: 9, phase: 0, anchor: 9}
      - {first_contact: 9, phase: 1, anchor: 10}
      - {first_contact: 9, phase: 2, anchor: 11}
  phase-development:
    {role: development, edits: velocity, strata: [timed], conditions: *phases, units_per_stratum: 128, seed: 12}

# `dyneff train` makes the weight files from the recipe. `dyneff verify --retrain` checks them against it.
panels:
  development:
    model: belief-gru@1
    checkpoints: [291101, 291102, 291103]
    require: 2
    weights: weights/development
    train: &recipe
      split: training
      updates: 1680
      batch: 96
      learning_rate: 1.5e-3
      final_learning_rate: 1.5e-4
      decay_every: 24
      weight_decay: 1.0e-5
      clip: 5
  fresh:
    model: belief-gru@1
    checkpoints: [291301, 291302, 291303]
    require: 2
    weights: weights/fresh
    train: *recipe

carriers:
  velocity: {fit: fit, basis: svd, map: {ridge: 1.0e-4}}
  temporal: {fit: temporal-fit, basis: svd, map: {ridge: 1.0e-4}}
  position: {fit: position-fit, basis: svd, map: {ridge: 1.0e-4}}
  refit: {fit: [fit, joint-fit], basis: {of: velocity}, map: {ridge: 1.0e-4}}
  product: {fit: [fit, joint-fit], basis: {of: velocity}, map: {ridge: 1.0e-4, products: true}}
  phase: {fit: phase-fit, basis: svd, map: {ridge: 1.0e-4}}

# A cell passes when this share of its units is within every threshold.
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
  S1:
    M1: 0.38875516163789126
    M2: 0.6530927312234215
    M3: 0.28744727060560543
    M4: 0.3393832556356259
    M5: 20.260185026563704
  S2: &contact
    M1: 0.4669759655361256
    M2: 0.6568131957898696
    M3: 0.5513987778513324
    M4: 0.25616304846974386
    M5: 10.47115975990891
  timed: *contact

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
  rotated:
    - {route: wrong_vector, must: be_worse, metrics: [M1, M3], fraction: 0.8}

claims:
  adequacy:
    asks: Shown the edit, the model rolls the edited future out.
    role: exploratory
    panel: development
    split: development
    route: native
    controls: [integrity]

  capacity:
    asks: Some small basis can hold the change that the edit makes to the hidden state.
    role: exploratory
    needs: [adequacy]
    panel: development
    split: development
    route: oracle
    carrier: velocity
    rank: {smallest_of: [1, 2, 4, 8, 12, 16, 20, 32]}
    controls: [integrity, negative]

  rank:
    asks: A patch made from the request and the factual state alone starts the edited future.
    role: exploratory
    needs: [adequacy]
    panel: development
    split: development
    route: addressable
    carrier: velocity
    rank: {smallest_of: [1, 2, 4, 8, 12, 16, 20, 32]}
    controls: [integrity, negative]

  # The confirmatory claims: fresh checkpoints, unseen units, and the rank that was selected above.
  fresh-adequacy:
    asks: Fresh checkpoints roll the edited future out on unseen units.
    panel: fresh
    split: confirmation
    route: native
    controls: [integrity]

  replication:
    asks: The patch works on fresh checkpoints and unseen units.
    needs: [fresh-adequacy]
    panel: fresh
    split: confirmation
    route: addressable
    carrier: velocity
    rank: {from: rank}
    controls: [integrity, negative]

  every-anchor:
    asks: A carrier can be fitted at each anchor from 5 to 9 (B1).
    needs: [fresh-adequacy]
    panel: fresh
    split: temporal-confirmation
    route: addressable
    carrier: temporal
    rank: {from: rank}
    controls: [integrity, negative]
    for_every:
      - {where: {anchor: 5}, fit: {anchor: 5}}
      - {where: {anchor: 6}, fit: {anchor: 6}}
      - {where: {anchor: 7}, fit: {anchor: 7}}
      - {where: {anchor: 8}, fit: {anchor: 8}}
      - {where: {anchor: 9}, fit: {anchor: 9}}

  transport:
    asks: The carrier fitted at anchor 7 works, untouched, at the other anchors (B2).
    needs: [fresh-adequacy]
    panel: fresh
    split: temporal-confirmation
    route: addressable
    carrier: temporal
    rank: {from: rank}
    controls: [integrity, negative]
    for_every:
      - {where: {anchor: 5}, fit: {anchor: 7}}
      - {where: {anchor: 6}, fit: {anchor: 7}}
      - {where: {anchor: 8}, fit: {anchor: 7}}
      - {where: {anchor: 9}, fit: {anchor: 7}}

  # The same patch twice: without and with the controls that tell an edit from no edit.
  position-raw:
    asks: A position patch meets the thresholds at each amplitude.
    role: exploratory
    needs: [adequacy]
    panel: development
    split: position-development
    route: addressable
    carrier: position
    rank: {from: rank}
    controls: [integrity]
    for_every:
      - {where: {amplitude: 0.05}}
      - {where: {amplitude: 0.1}}
      - {where: {amplitude: 0.2}}

  position:
    asks: The position patch does something that no patch and wrong patches do not.
    role: exploratory
    needs: [adequacy]
    panel: development
    split: position-development
    route: addressable
    carrier: position
    rank: {from: rank}
    controls: [integrity, negative, {route: no_patch, must: fail}]
    for_every:
      - {where: {amplitude: 0.05}}
      - {where: {amplitude: 0.1}}
      - {where: {amplitude: 0.2}}

  joint-capacity:
    asks: The basis from single edits can hold an edit of both velocity components.
    role: exploratory
    needs: [adequacy]
    panel: development
    split: joint-development
    route: oracle
    carrier: velocity
    rank: {from: rank}
    controls: [integrity]

  joint-raw:
    asks: The map from single edits meets the thresholds on joint edits.
    role: exploratory
    needs: [adequacy]
    panel: development
    split: joint-development
    route: addressable
    carrier: velocity
    rank: {from: rank}
    controls: [integrity]

  joint:
    asks: On joint edits that patch beats each matched control, unit by unit.
    role: exploratory
    needs: [adequacy]
    panel: development
    split: joint-development
    route: addressable
    carrier: velocity
    rank: {from: rank}
    controls: [integrity, paired, rotated]

  joint-refit:
    asks: It does so once the map has also been fitted on joint edits.
    role: exploratory
    needs: [adequacy]
    panel: development
    split: joint-development
    route: addressable
    carrier: refit
    rank: {from: rank}
    controls: [integrity, paired, rotated]

  joint-product:
    asks: It does so once the map also has the product of the two components.
    role: exploratory
    needs: [adequacy]
    panel: development
    split: joint-development
    route: addressable
    carrier: product
    rank: {from: rank}
    controls: [integrity, paired, rotated]

  single-paired:
    asks: On single edits the paired test can be met.
    role: exploratory
    needs: [adequacy]
    panel: development
    split: development
    route: addressable
    carrier: velocity
    rank: {from: rank}
    controls: [integrity, paired]

  # The models never saw anchors 10 and 11, or a contact in the history, so native is shown beside these.
  phase-local:
    asks: A carrier can be fitted at each time to contact (B3).
    role: exploratory
    needs: [adequacy]
    panel: development
    split: phase-development
    route: addressable
    carrier: phase
    rank: {from: rank}
    controls: [{route: random, must: fail}]
    beside: [native]
    for_every:
      - {where: {phase: -3}, fit: {phase: -3}}
      - {where: {phase: -2}, fit: {phase: -2}}
      - {where: {phase: -1}, fit: {phase: -1}}
      - {where: {phase: 0}, fit: {phase: 0}}
      - {where: {phase: 1}, fit: {phase: 1}}
      - {where: {phase: 2}, fit: {phase: 2}}

  phase-transport:
    asks: A carrier carries over to another frame with the same time to contact (B3).
    role: exploratory
    needs: [adequacy]
    panel: development
    split: phase-development
    route: addressable
    carrier: phase
    rank: {from: rank}
    controls: [{route: random, must: fail}]
    beside: [native]
    for_every:
      - {where: {phase: -3, first_contact: 9}, fit: {phase: -3, first_contact: 8}}
      - {where: {phase: -3, first_contact: 8}, fit: {phase: -3, first_contact: 9}}
      - {where: {phase: -2, first_contact: 9}, fit: {phase: -2, first_contact: 8}}
      - {where: {phase: -2, first_contact: 8}, fit: {phase: -2, first_contact: 9}}
      - {where: {phase: -1, first_contact: 9}, fit: {phase: -1, first_contact: 8}}
      - {where: {phase: -1, first_contact: 8}, fit: {phase: -1, first_contact: 9}}
      - {where: {phase: 0, first_contact: 9}, fit: {phase: 0, first_contact: 8}}
      - {where: {phase: 0, first_contact: 8}, fit: {phase: 0, first_contact: 9}}
      - {where: {phase: 1, first_contact: 9}, fit: {phase: 1, first_contact: 8}}
      - {where: {phase: 1, first_contact: 8}, fit: {phase: 1, first_contact: 9}}
      - {where: {phase: 2, first_contact: 9}, fit: {phase: 2, first_contact: 8}}
      - {where: {phase: 2, first_contact: 8}, fit: {phase: 2, first_contact: 9}}

  clock-transport:
    asks: A carrier carries over to another time to contact at the same frame (B3).
    role: exploratory
    needs: [adequacy]
    panel: development
    split: phase-development
    route: addressable
    carrier: phase
    rank: {from: rank}
    controls: [{route: random, must: fail}]
    beside: [native]
    for_every:
      - {where: {anchor: 6, first_contact: 9}, fit: {anchor: 6, first_contact: 8}}
      - {where: {anchor: 6, first_contact: 8}, fit: {anchor: 6, first_contact: 9}}
      - {where: {anchor: 7, first_contact: 9}, fit: {anchor: 7, first_contact: 8}}
      - {where: {anchor: 7, first_contact: 8}, fit: {anchor: 7, first_contact: 9}}
      - {where: {anchor: 9, first_contact: 9}, fit: {anchor: 9, first_contact: 8}}
      - {where: {anchor: 9, first_contact: 8}, fit: {anchor: 9, first_contact: 9}}
      - {where: {anchor: 10, first_contact: 9}, fit: {anchor: 10, first_contact: 8}}
      - {where: {anchor: 10, first_contact: 8}, fit: {anchor: 10, first_contact: 9}}

# Reported, and never judged.
diagnostics:
  spectrum: {kind: spectrum, panel: development, carrier: velocity}
  beta-sweep: {kind: sweep, panel: development, split: development, carrier: velocity, rank: 64, betas: [0, 0.5, 1]}
  alignment: {kind: alignment, panel: development, split: development, carrier: velocity, rank: {from: rank}}
  composition: {kind: composition, panel: development, split: joint-development, carrier: velocity, rank: {from: rank}}
  closure: {kind: closure, panel: development, split: development, carrier: velocity, rank: {from: rank}}
