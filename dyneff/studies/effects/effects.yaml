# The paper's thresholds bound the error of a rollout, and doing nothing meets them in 67% of units.
# This study asks how much of an edit's true effect the same patch reproduces, on the same six checkpoints.
format: 2
name: effects
title: How much of an edit's effect does the rank-4 patch reproduce?
prior_knowledge: >-
  The outcomes of `paper` and `beyond` were known, and in `beyond` a trained basis had more coverage than svd. An
  earlier trial gave a median recovery of 0.30 to 0.71 at rank 4, the same or a little more for a difference of means,
  about 0 for a probe's direction, and 0.68 to 0.86 for `native`. A pilot in another workspace then scored these six
  checkpoints on 256 development units, with svd at every rank below, `oracle`, the difference of means and the probe.
  By checkpoint and stratum it gave 0.38 to 0.70 at rank 4, 0.38 to 0.74 at rank 6 and little more beyond, 0.38 to 0.74
  for the means, 0.00 for the probe and 0.69 to 0.86 for `native`. The claims were written after it. No control and no
  trained basis was piloted.
scope: >-
  The paper's six checkpoints, scenes and velocity edits. Coverage is 0.5, so each claim is about the median unit of
  each stratum. A claim that one patch beats another says that it does so in most units, and not by how much. Recovery
  is said to level off at the smallest rank of `ranks` whose median is within 0.02 of that at rank 32.
cites:
  - >-
    Yang Liu and Yuming Chen, Low-Rank Dynamics-Effective Latent Carriers for Counterfactual Rollout in Learned World
    Models, arXiv:2608.15156.
descriptions:
  S1: The discs are far apart, and do not touch in either future.
  S2: The discs collide in the unedited future.
  recovery: >-
    How much of the true change in the 12 future states a rollout reproduces. Doing nothing scores 0, and the true
    change 1.
  svd: The paper's method. The leading singular vectors of the hidden changes, and an affine map onto them.
  means: One direction for each velocity component, the mean hidden change for each unit of edit.
  probe: The shortest vector that moves a linear probe's reading of the velocities by the edit.
  trained: The basis and map of svd, refined by gradient descent through the model's rollout.

world: {use: two-ball@1, noise: 0.01}
horizon: 12
visible: [0, 1, 2, 3, 4]

strata:
  S1:
    scenes: apart
    where: {history_contact: false, factual_contact: false, edited_contact: false}
  S2:
    scenes: head-on
    where: {history_contact: false, factual_contact: true, divergence: {min: 0.02}}

edits:
  velocity:
    fields: [A.vx, A.vy, B.vx, B.vy]
    amplitudes: [0.0660007618367672, 0.1320015236735344, 0.2640030473470688]
    where: {edited_speed: {max: 0.6710998892784118}}

# `fit` is the paper's split, so svd at rank 4 is the very patch that `paper` judged.
splits:
  fit: {role: fit, edits: velocity, anchors: [7], units_per_stratum: 512, seed: 2}
  development: {role: development, edits: velocity, anchors: [7], units_per_stratum: 256, seed: 3}
  confirmation: {role: confirmation, edits: velocity, anchors: [7], units_per_stratum: 256, seed: registration}

panels:
  six:
    model: belief-gru@1
    require: 4
    checkpoints:
      "291101": ../paper/weights/development/291101.safetensors
      "291102": ../paper/weights/development/291102.safetensors
      "291103": ../paper/weights/development/291103.safetensors
      "291301": ../paper/weights/fresh/291301.safetensors
      "291302": ../paper/weights/fresh/291302.safetensors
      "291303": ../paper/weights/fresh/291303.safetensors

carriers:
  svd: {fit: fit}
  means: {fit: fit, basis: mean_difference}
  probe: {fit: fit, basis: probe}
  trained: {fit: fit, basis: trained, refine: {updates: 200, batch: 128, learning_rate: 0.01}}

coverage: 0.5
scales:
  A.x: 0.6472089235448364
  A.y: 0.6243559267725796
  A.vx: 0.4020797697996464
  A.vy: 0.39198204060541064
  B.x: 0.6867968750008838
  B.y: 0.5588272770105953
  B.vx: 0.40070553910696244
  B.vy: 0.3578059730529785
thresholds:
  S1: {recovery: {min: 0.25}}
  S2: {recovery: {min: 0.25}}

controls:
  integrity:
    - {route: full_hidden, must: equal, to: native, tolerance: 1.0e-6}
    - {route: no_patch, must: equal, to: factual, tolerance: 1.0e-7}
  negative:
    - {route: random, must: fail}
    - {route: wrong_object, must: fail}
    - {route: held, must: be_worse, metrics: [recovery], fraction: 0.5}

claims:
  # How much of the effect?
  seen:
    asks: Shown the edit, the model reproduces at least half of its effect.
    panel: six
    split: confirmation
    route: native
    thresholds: &half {S1: {recovery: {min: 0.5}}, S2: {recovery: {min: 0.5}}}
    controls: [integrity]

  quarter:
    asks: The rank-4 patch reproduces at least a quarter of the effect.
    needs: [seen]
    panel: six
    split: confirmation
    route: addressable
    carrier: svd
    rank: 4
    controls: [integrity, negative]
    beside: [oracle]

  half:
    asks: The rank-4 patch reproduces at least half of the effect.
    needs: [seen]
    panel: six
    split: confirmation
    route: addressable
    carrier: svd
    rank: 4
    thresholds: *half
    controls: [integrity, negative]

  # At which rank does it level off? An observation moves only 32 hidden values, so rank 32 leaves nothing out.
  ranks:
    asks: The smallest rank that reproduces a quarter of the effect, and the recovery at every rank.
    role: exploratory
    panel: six
    split: development
    route: addressable
    carrier: svd
    rank: {smallest_of: [1, 2, 3, 4, 6, 8, 12, 16, 32]}
    beside: [oracle]

  more-than-4:
    asks: Rank 32 beats rank 4.
    needs: [seen]
    panel: six
    split: confirmation
    route: addressable
    carrier: svd
    rank: 32
    controls: [{route: addressable, rank: 4, must: be_worse, metrics: [recovery], fraction: 0.5}]

  more-than-6:
    asks: Rank 32 beats rank 6.
    needs: [seen]
    panel: six
    split: confirmation
    route: addressable
    carrier: svd
    rank: 32
    controls: [{route: addressable, rank: 6, must: be_worse, metrics: [recovery], fraction: 0.5}]

  more-than-8:
    asks: Rank 32 beats rank 8.
    needs: [seen]
    panel: six
    split: confirmation
    route: addressable
    carrier: svd
    rank: 32
    controls: [{route: addressable, rank: 8, must: be_worse, metrics: [recovery], fraction: 0.5}]

  # Which method? Each has four directions. The confirmatory claims go the way that was expected.
  svd-beats-probe:
    asks: The paper's method beats a probe's direction.
    needs: [seen]
    panel: six
    split: confirmation
    route: addressable
    carrier: svd
    rank: 4
    controls: [{route: addressable, carrier: probe, must: be_worse, metrics: [recovery], fraction: 0.5}]

  means-beats-svd:
    asks: A difference of means beats the paper's method.
    needs: [seen]
    panel: six
    split: confirmation
    route: addressable
    carrier: means
    controls: [{route: addressable, carrier: svd, rank: 4, must: be_worse, metrics: [recovery], fraction: 0.5}]

  trained-beats-svd:
    asks: A basis that is trained through the rollout beats the paper's method.
    needs: [seen]
    panel: six
    split: confirmation
    route: addressable
    carrier: trained
    rank: 4
    controls: [{route: addressable, carrier: svd, must: be_worse, metrics: [recovery], fraction: 0.5}]

  svd-beats-means:
    asks: The paper's method beats a difference of means.
    role: exploratory
    needs: [seen]
    panel: six
    split: confirmation
    route: addressable
    carrier: svd
    rank: 4
    controls: [{route: addressable, carrier: means, must: be_worse, metrics: [recovery], fraction: 0.5}]

  svd-beats-trained:
    asks: The paper's method beats a basis that is trained through the rollout.
    role: exploratory
    needs: [seen]
    panel: six
    split: confirmation
    route: addressable
    carrier: svd
    rank: 4
    controls: [{route: addressable, carrier: trained, must: be_worse, metrics: [recovery], fraction: 0.5}]
