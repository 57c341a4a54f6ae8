#!/usr/bin/env bash
# The main job on a simulated herd: breeding values, and their accuracy by cross-validation.
# Results go to demo/ in the working directory.
set -euo pipefail
parameters="$(dirname "$0")/demo"

genopred simulate "$parameters/simulate.yaml"
genopred cluster "$parameters/cluster.yaml"

# Once on all records, then once for each fold with that fold's records hidden.
genopred bayesc "$parameters/bayesc.yaml"
genopred bayesc "$parameters/bayesc.yaml" --folds demo/folds.folds.tsv --out demo/crossvalidation

genopred validate "$parameters/validate.yaml"

genopred report "$parameters/report.yaml"
