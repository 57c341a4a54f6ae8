#!/usr/bin/env bash
# One fold of a cross-validation in each task of a Slurm array.
# Usage: sbatch --array=1-5 configs/fold-array.sbatch BAYESC.yaml FOLDS.tsv FOLDER
#SBATCH --cpus-per-task=1 --mem=2G --time=30
genopred bayesc "$1" --folds "$2" --fold "$SLURM_ARRAY_TASK_ID" --resume \
    --out "$3/fold$SLURM_ARRAY_TASK_ID"
