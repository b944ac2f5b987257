# Where in DreamerV3's state can a patch change the speed of the arm that it imagines, and which method finds it?
format: 2
name: dreamer
title: Carriers for joint-speed edits in sheeprl's DreamerV3 on Reacher
prior_knowledge: >-
  A first model, trained on episodes from rest, ignored its observations, so the training windows were made to start
  anywhere. A script on checkpoint a then showed that jumps are followed best when they come early and are watched,
  and the anchor was chosen for that. Two pilots ran in a scratch copy, on the fit and development splits, and a plain
  script ran the same routes on other units. So the exploratory claims' results were known: a trained patch of the
  recurrent state was the best, with a median recovery of 0.64 to 0.69, and 98 to 103 of 128 units passed, so
  `confirm` is expected to fail. Between the pilots, its training went from 60 updates to the default 200. The
  threshold of `carried` was set after seeing medians of 0.39 and 0.00. The other threshold and the coverage never
  changed. No confirmation unit had been drawn.
scope: >-
  Jumps of 4 and 6 rad/s in one joint's speed, early in what the model sees, under uniform random torques. The
  world models are small, see Reacher's vector and not pixels, and never saw a jump in training.

world: "adapter:Reacher"
files: [adapter.py, methods.py, sheeprl.yaml, train.py]
actions: {source: uniform, low: [-1, -1], high: [1, 1]}
horizon: 8

strata:
  all: {}

edits:
  watched: {fields: [shoulder_speed, elbow_speed], amplitudes: [4, 6], reveal: 3}
  glimpsed: {fields: [shoulder_speed, elbow_speed], amplitudes: [4, 6]}

splits:
  fit: {role: fit, edits: watched, anchors: [4], units_per_stratum: 512, seed: 1}
  development: {role: development, edits: watched, anchors: [4], units_per_stratum: 128, seed: 2}
  glimpsed: {role: development, edits: glimpsed, anchors: [4], units_per_stratum: 128, seed: 3}
  late: {role: development, edits: watched, anchors: [10], units_per_stratum: 128, seed: 4}
  confirmation: {role: confirmation, edits: watched, anchors: [4], units_per_stratum: 256, seed: registration}

panels:
  dreamer:
    model: "adapter:Dreamer"
    load: factory
    checkpoints: {a: weights/a.safetensors, b: weights/b.safetensors, c: weights/c.safetensors}
    require: 2
    samples: 4

sites:
  recurrent: {leaves: [recurrent]}
  # sheeprl's own sampler runs after this module, and so draws from the patched logits.
  logits: {module: model.rssm.representation_model, axis: 1}
  both: {leaves: [recurrent, sample]}

carriers:
  svd: {fit: fit}
  means: {fit: fit, basis: mean_difference}
  probe: {fit: fit, basis: probe}
  trained: {fit: fit, basis: trained}
  # The site `both` is the recurrent state's 128 values, and then the sample's 128.
  recurrent_back: {fit: fit, at: [0, 1], method: {use: "methods:PutBack", start: 0, stop: 128}}
  sample_back: {fit: fit, at: [0, 1], method: {use: "methods:PutBack", start: 128, stop: 256}}

coverage: 0.8
thresholds:
  all: {recovery: {min: 0.5}}

controls:
  usual:
    - {route: random, must: fail}
    - {route: wrong_sign, must: be_worse, metrics: [recovery], fraction: 0.8}

claims:
  watched:
    asks: Having watched the jump for four frames, the model rolls the edited future out.
    role: exploratory
    panel: dreamer
    split: development
    route: native

  glimpsed:
    asks: So it does when it sees the jump for one frame.
    role: exploratory
    panel: dreamer
    split: glimpsed
    route: native

  late:
    asks: So it does when it watches the jump after seven frames without one.
    role: exploratory
    panel: dreamer
    split: late
    route: native

  scan:
    asks: At one of the sites, one of the methods starts the edited future.
    role: exploratory
    panel: dreamer
    split: development
    route: addressable
    site: {best_of: [recurrent, logits]}
    carrier: {best_of: [svd, means, probe, trained]}
    rank: 2
    controls: [usual]

  confirm:
    asks: On the recurrent state, a trained patch works, and does better than svd, a difference of means and a probe.
    panel: dreamer
    split: confirmation
    route: addressable
    site: recurrent
    carrier: trained
    rank: 2
    controls:
      - usual
      - {route: addressable, carrier: svd, must: be_worse, metrics: [recovery], fraction: 0.5}
      - {route: addressable, carrier: means, must: be_worse, metrics: [recovery], fraction: 0.5}
      - {route: addressable, carrier: probe, must: be_worse, metrics: [recovery], fraction: 0.5}

  carried:
    asks: >-
      The recurrent state carries svd's effect. A fifth of the true effect survives when the sample is put back
      after one step, and not when the recurrent state is.
    panel: dreamer
    split: confirmation
    route: addressable
    site: both
    carrier: sample_back
    rank: 2
    thresholds:
      all: {recovery: {min: 0.2}}
    controls:
      - {route: addressable, carrier: recurrent_back, must: fail}
