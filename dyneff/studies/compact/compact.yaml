# The two questions with which Liu and Chen end (arXiv:2608.15156): does the patch's effect stay in a few
# dimensions (closure), and can the whole state be cut to a few (compression)? The methods are in cuts.py.
format: 2
name: compact
title: Is the low-rank carrier closed, and how far can the state be compressed?
prior_knowledge: >-
  The authors' follow-up finds 0.008 to 0.156 of the effect in the fixed subspace and 0.84 to 0.98 in the moved one, and
  `beyond` found about 0.07 in the fixed one. The methods were piloted in another workspace, on development units and
  the paper's checkpoints 291301 to 291303, and the thresholds and ranks were chosen after that. By checkpoint and
  stratum, the median recovery at rank 4 was 0.43 to 0.71 uncut, 0.23 to 0.62 in the moved carrier, and 0.00 in the
  fixed one, at rank 32 too. After the anchor the shares were 0.04 to 0.18 and 0.73 to 0.91. Compressed, the edited
  future had a median M3 of 0.08 to 0.14 at rank 6 and 0.06 to 0.095 at rank 8, and the factual one at most 0.09 from
  rank 2 on. On one checkpoint, nudges of 0.001, 0.01 and 0.1 gave the same recovery. The pilot had a coverage of 0.8,
  which at rank 4 even the uncut patch missed, so it is 0.5 here, as in `effects`, whose outcome was known. The three
  checkpoints below are new. Of them only the output of `check` was seen: a recovery of 0.79 to 0.81 for `native`.
scope: >-
  One architecture, with the paper's recipe and narrow scenes. Coverage is 0.5, so each claim is about the median unit
  of each stratum. The moved carrier differs from unit to unit and needs the whole factual rollout, so it is no small
  state that runs by itself. Compression is linear and made once, at the anchor. The scenes vary little, so the
  dimension that it finds is that of these scenes and edits.
cites:
  - >-
    Yang Liu and Yuming Chen, Low-Rank Dynamics-Effective Latent Carriers for Counterfactual Rollout in Learned World
    Models, arXiv:2608.15156.
  - The authors' follow-up, arXiv:2609.21787.
descriptions:
  S1: The discs are far apart, and do not touch in either future.
  S2: The discs collide in the unedited future.
  S2-any: As S2, without asking that the two futures differ.
  recovery: >-
    How much of the true change in the 12 future states a rollout reproduces. Doing nothing scores 0, and the true
    change 1.
  M3: The RMS error of the 12 future states, with each value divided by its scale.
  uncut: The paper's patch, added once and then left alone.
  fixed: The same patch. At each step its effect on the hidden state is cut back to the carrier.
  moved: The same patch. At each step its effect is cut back to the carrier as the factual rollout's Jacobian moves it.
  compressed: The whole hidden state at the anchor, replaced by its mean plus its leading principal components.

world: {use: two-ball@1, noise: 0.01}
horizon: 12
visible: [0, 1, 2, 3, 4]
files: [cuts.py]

strata:
  S1:
    scenes: apart
    where: {history_contact: false, factual_contact: false, edited_contact: false}
  S2:
    scenes: head-on
    where: {history_contact: false, factual_contact: true, divergence: {min: 0.02}}
  S2-any:
    scenes: head-on
    where: {history_contact: false, factual_contact: true}

edits:
  velocity:
    fields: [A.vx, A.vy, B.vx, B.vy]
    amplitudes: [0.0660007618367672, 0.1320015236735344, 0.2640030473470688]
    where: &slow {edited_speed: {max: 0.6710998892784118}}
  # After a negligible edit the future is the factual one, so one claim can judge both futures by one rule.
  none-or-large:
    fields: [A.vx, A.vy, B.vx, B.vy]
    amplitudes: [1.0e-6, 0.2640030473470688]
    where: *slow

splits:
  training:
    {role: training, edits: velocity, strata: [S1, S2], anchors: [5, 6, 7, 8, 9], units_per_stratum: 408, seed: 1}
  fit:
    {role: fit, edits: velocity, strata: [S1, S2], anchors: [7], units_per_stratum: 512, seed: 202}
  development:
    {role: development, edits: velocity, strata: [S1, S2], anchors: [7], units_per_stratum: 128, seed: 203}
  confirmation:
    {role: confirmation, edits: velocity, strata: [S1, S2], anchors: [7], units_per_stratum: 256, seed: registration}
  both-development:
    {role: development, edits: none-or-large, strata: [S1, S2-any], anchors: [7], units_per_stratum: 512, seed: 204}
  both-confirmation:
    role: confirmation
    edits: none-or-large
    strata: [S1, S2-any]
    anchors: [7]
    units_per_stratum: 512
    seed: registration

# The paper's recipe and training split, with new seeds.
panels:
  new:
    model: belief-gru@1
    checkpoints: [320101, 320102, 320103]
    require: 2
    weights: weights
    train:
      split: training
      updates: 1680
      batch: 96
      learning_rate: 1.5e-3
      final_learning_rate: 1.5e-4
      decay_every: 24
      weight_decay: 1.0e-5
      clip: 5

carriers:
  uncut: {fit: fit}
  fixed: {fit: fit, method: "cuts:Fixed", at: &every-step [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]}
  moved: {fit: fit, method: {use: "cuts:Moved", nudge: 0.01}, at: *every-step}
  compressed: {fit: fit, method: "cuts:Compressed"}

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

claims:
  # Closure. `random` would replace each cut as well as the patch, so the cut patches have `wrong_object` alone.
  uncut:
    asks: Left alone, the rank-4 patch reproduces at least a quarter of the edit's effect.
    panel: new
    split: confirmation
    route: addressable
    carrier: uncut
    rank: 4
    controls: [integrity, {route: random, must: fail}, {route: wrong_object, must: fail}]

  closed-fixed:
    asks: It still does when its effect is cut back to the fixed carrier at every step.
    needs: [uncut]
    panel: new
    split: confirmation
    route: addressable
    carrier: fixed
    rank: 4
    controls: [{route: wrong_object, must: fail}]

  closed-moved:
    asks: It still does when its effect is cut back to the moved carrier at every step.
    needs: [uncut]
    panel: new
    split: confirmation
    route: addressable
    carrier: moved
    rank: 4
    controls:
      - {route: wrong_object, must: fail}
      - {route: addressable, carrier: fixed, must: be_worse, metrics: [recovery], fraction: 0.5}

  moved-costs:
    asks: Even the cut to the moved carrier loses some of the effect, in most units.
    needs: [uncut]
    panel: new
    split: confirmation
    route: addressable
    carrier: uncut
    rank: 4
    controls: [{route: addressable, carrier: moved, must: be_worse, metrics: [recovery], fraction: 0.5}]

  # An observation moves only 32 hidden values, so a carrier has no more directions than that.
  fixed-rank:
    asks: The smallest fixed carrier that keeps a quarter of the effect.
    role: exploratory
    panel: new
    split: development
    route: addressable
    carrier: fixed
    rank: {smallest_of: [4, 8, 16, 32]}

  moved-rank:
    asks: The smallest moved carrier that keeps a quarter of the effect.
    role: exploratory
    panel: new
    split: development
    route: addressable
    carrier: moved
    rank: {smallest_of: [2, 3, 4, 8, 16]}

  # Compression. Ignoring the large edit gives an M3 of about 0.35 in S1 and 0.5 in S2.
  uncompressed:
    asks: From its whole state, the model rolls out both the factual and the edited future.
    panel: new
    split: both-confirmation
    route: native
    thresholds: &error {S1: {M3: 0.1}, S2-any: {M3: 0.1}}
    for_every: &both [{where: {amplitude: 1.0e-6}}, {where: {amplitude: 0.2640030473470688}}]
    controls: [integrity]

  dimensions:
    asks: The fewest dimensions of the state at the anchor from which it still does.
    role: exploratory
    panel: new
    split: both-development
    route: oracle
    carrier: compressed
    rank: {smallest_of: [1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 32]}
    thresholds: *error
    for_every: *both

  compressed:
    asks: That many dimensions are enough on unseen units.
    needs: [uncompressed]
    panel: new
    split: both-confirmation
    route: oracle
    carrier: compressed
    rank: {from: dimensions}
    thresholds: *error
    for_every: *both
    beside: [no_patch]

  eight:
    asks: Eight dimensions, as many as the world's own state has, are enough.
    needs: [uncompressed]
    panel: new
    split: both-confirmation
    route: oracle
    carrier: compressed
    rank: 8
    thresholds: *error
    for_every: *both

# The share of the uncut patch's effect on the hidden state, by squared length, that lies in each subspace.
diagnostics:
  share-fixed: {kind: closure, panel: new, split: confirmation, carrier: fixed, rank: 4}
  share-moved: {kind: closure, panel: new, split: confirmation, carrier: moved, rank: 4}
