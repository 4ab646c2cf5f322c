#!/bin/sh
#SBATCH --array=0-9
#
# Usage: sbatch replay-array.sh LIST LABEL
#
# LIST names a trace on each line. Each task of the array replays its share into its own database.
set -eu
task=$SLURM_ARRAY_TASK_ID

awk -v task="$task" -v tasks="$SLURM_ARRAY_TASK_COUNT" '(NR - 1) % tasks == task' "$1" |
    xargs -r -d '\n' vramsim replay -p recorded --label "$2" --db "task$task.db" -- >/dev/null
