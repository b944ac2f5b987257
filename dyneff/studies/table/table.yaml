# Judges per-unit scores that you compute yourself, in any framework and on any machine.
# example-scores.csv shows the form. Its numbers are made up, so give it only to `dyneff pilot --scores`:
# the first scores that `dyneff verify` is given are binding.
format: 2
name: table
title: A patch beats doing nothing
prior_knowledge: Say here what you had seen when you froze this protocol.
scope: Say here which edits, scenes and models the claim covers.

# One row for each checkpoint, stratum, route and unit. CSV, TSV, Parquet or JSON Lines.
table:
  columns: {checkpoint: checkpoint, stratum: stratum, route: route, unit: unit}
  units_per_stratum: 30
  # units: units.txt  # pins the ids, one on each line

panels:
  models: {checkpoints: [a, b, c], require: 2}

# A unit passes when each of these columns is at most its threshold. `{min: …, max: …}` gives other limits.
# A cell must show, with confidence 0.95, that this share of such units pass: here that takes 29 of 30.
coverage: 0.8
thresholds:
  all: {anchor_error: 0.2, future_error: 0.3}

claims:
  adequacy:
    asks: Shown the edit, the model rolls the edited future out.
    panel: models
    route: native
  patch:
    asks: The patch starts the edited future, and doing nothing does not.
    needs: [adequacy]
    panel: models
    route: patched
    controls:
      - {route: no_patch, must: fail}
      - {route: no_patch, must: be_worse, metrics: [anchor_error, future_error], fraction: 0.8}
