# Can one patch of GPT-2's residual stream make it count on from another number, and by which way does the effect last?
format: 2
name: gpt2
title: Jumping the count in pretrained GPT-2
prior_knowledge: >-
  Scripts on this checkpoint showed that it counts on from about 80% of jumps, and the coverage was set below that.
  They also showed that patches linear in the jump fail, that one made from the tens digit mostly fails, and that one
  with a direction for each number works. Two pilots then ran in a scratch copy, on the fit and development splits, so
  the exploratory claims' results were known. No confirmation unit had been drawn, but there are only 41 counts and
  four jumps: the confirmation units differ from those seen in the stray number alone.
scope: >-
  One checkpoint, openai-community/gpt2. Counts from 33 to 73 at the anchor, jumps of 10 and 20, and greedy
  decoding among the numbers from 0 to 199.

world: "adapter:Counting"
files: [adapter.py, methods.py]
horizon: 3

strata:
  all: {}

edits:
  jump: {fields: [count], amplitudes: [10, 20]}

splits:
  fit: {role: fit, edits: jump, anchors: [4], units_per_stratum: 512, seed: 1}
  development: {role: development, edits: jump, anchors: [4], units_per_stratum: 96, seed: 2}
  confirmation: {role: confirmation, edits: jump, anchors: [4], units_per_stratum: 256, seed: registration}

panels:
  gpt2: {model: "adapter:Counter", load: factory, lead: 1, checkpoints: {gpt2: weights/gpt2}, require: 1}
  # The same model, fed the unedited count whatever it emits. A patch can then last only in the cache.
  no_feedback:
    model: {use: "adapter:Counter", feedback: false}
    load: factory
    lead: 1
    checkpoints: {gpt2: weights/gpt2}
    require: 1

sites:
  L0: {module: gpt.h.0, token: -1}
  L1: {module: gpt.h.1, token: -1}
  L2: {module: gpt.h.2, token: -1}
  L3: {module: gpt.h.3, token: -1}
  L4: {module: gpt.h.4, token: -1}
  L5: {module: gpt.h.5, token: -1}
  L6: {module: gpt.h.6, token: -1}
  L7: {module: gpt.h.7, token: -1}
  L8: {module: gpt.h.8, token: -1}
  L9: {module: gpt.h.9, token: -1}
  L10: {module: gpt.h.10, token: -1}
  L11: {module: gpt.h.11, token: -1}

carriers:
  svd: {fit: fit}
  by_number: {fit: fit, method: "methods:ByNumber", ranked: false}

# A unit passes when each of the three numbers after the first is right. GPT-2 itself follows about 80% of jumps.
coverage: 0.6
thresholds:
  all: {recovery: {min: 0.99}}

controls:
  usual:
    - {route: native, must: pass}
    - {route: random, must: fail}
    - {route: wrong_sign, must: be_worse, metrics: [recovery], fraction: 0.6}

claims:
  linear:
    asks: At some layer, a patch that is linear in the jump and the count makes GPT-2 count on from the new number.
    role: exploratory
    panel: gpt2
    split: development
    route: addressable
    site: {best_of: &layers [L0, L1, L2, L3, L4, L5, L6, L7, L8, L9, L10, L11]}
    carrier: svd
    rank: 16
    controls: [usual]

  scan:
    asks: At some layer, a patch with a direction for each number does.
    role: exploratory
    panel: gpt2
    split: development
    route: addressable
    site: {best_of: *layers}
    carrier: by_number
    controls: [usual]

  # `full_hidden` swaps in the vector that the jumped token gives, so these do not depend on a method.
  token_alone:
    asks: A swap after the last block, which changes the emitted token and nothing in the cache, is enough.
    role: exploratory
    panel: gpt2
    split: development
    route: full_hidden
    site: L11

  cache_alone:
    asks: A swap after the first block, which changes the cache of every later one, is enough without the token.
    role: exploratory
    panel: no_feedback
    split: development
    route: full_hidden
    site: L0

  confirm:
    asks: At the selected layer, the patch works on unseen units.
    panel: gpt2
    split: confirmation
    route: addressable
    site: {from: scan}
    carrier: by_number
    controls: [usual]
