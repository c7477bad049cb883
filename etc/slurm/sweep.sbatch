#!/bin/sh
# Runs one sweep in shards, each on a node of its own, and merges them:
#   sbatch --array=1-8 sweep.sbatch --preset sizes
# The options after the script are those of "warmwire sweep". The results are in warmwire-JOB/:
# merged.json, and merged.txt with its table.
#SBATCH --job-name=warmwire-sweep
#SBATCH --exclusive
#SBATCH --nodes=1
#SBATCH --array=1-4
#SBATCH --output=warmwire-%A-%a.log
set -eu
results=warmwire-$SLURM_ARRAY_JOB_ID
shard=$((SLURM_ARRAY_TASK_ID - SLURM_ARRAY_TASK_MIN + 1))
if [ $((SLURM_ARRAY_TASK_MAX - SLURM_ARRAY_TASK_MIN + 1)) -ne "$SLURM_ARRAY_TASK_COUNT" ]; then
	echo "--array must be a range without gaps, such as 1-8" >&2
	exit 2
fi
mkdir -p "$results"

# However the tasks end: the merge names the shards that are missing. A job that a job submits
# gets the user's defaults, which a site may refuse.
if [ "$shard" -eq 1 ]; then
	sbatch --job-name=warmwire-merge --dependency="afterany:$SLURM_ARRAY_JOB_ID" --time=5 \
		${SLURM_JOB_ACCOUNT:+"--account=$SLURM_JOB_ACCOUNT"} \
		${SLURM_JOB_QOS:+"--qos=$SLURM_JOB_QOS"} \
		${SLURM_JOB_RESERVATION:+"--reservation=$SLURM_JOB_RESERVATION"} \
		--partition="$SLURM_JOB_PARTITION" --chdir="$PWD/$results" --output=merged.txt \
		--wrap 'warmwire merge --json shard-*.json >merged.part
			[ -s merged.part ] && mv merged.part merged.json && warmwire show merged.json' ||
		echo "no job will merge the shards; run: warmwire merge $results/shard-*.json" >&2
fi

# The holder is this job, as it is for a prolog, so it works with and without one.
trap 'warmwire resume' EXIT
trap 'exit 1' TERM
warmwire pause

status=0
warmwire sweep --json --shard "$shard/$SLURM_ARRAY_TASK_COUNT" "$@" >"$results/$shard.part" ||
	status=$?
[ ! -s "$results/$shard.part" ] || mv "$results/$shard.part" "$results/shard-$shard.json"
exit "$status"
