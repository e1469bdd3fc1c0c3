#!/usr/bin/env bash
# Runs a case under Slurm, in as many jobs as it takes.
#   sbatch --nodes=4 --ntasks-per-node=128 job.slurm CASE FOLDER [FLAGS...]
# A job writes a checkpoint every ten minutes, on SIGTERM, and before its time is up. It then goes back
# into the queue, as Slurm itself has it do after a preemption or the loss of a node.
#SBATCH --job-name=haloflux
#SBATCH --time=24:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

case_file=${1:?give a case and a folder} folder=${2:?give a case and a folder}
shift 2
# Set LAUNCHER=mpiexec where srun does not start the ranks of your MPI library.
read -ra launcher <<<"${LAUNCHER:-srun}"
# Seconds for the ranks to start and to end.
margin=${MARGIN:-60}

# Slurm writes the time that is left as [[days-]hours:]minutes:seconds, or as a word if there is no limit.
left=$(squeue --noheader --job "$SLURM_JOB_ID" --format %L)
limit=() seconds=$((1 << 60))
if [[ $left =~ ^((([0-9]+)-)?([0-9]+):)?([0-9]+):([0-9]+)$ ]]; then
    hours=$((24 * 10#${BASH_REMATCH[3]:-0} + 10#${BASH_REMATCH[4]:-0}))
    seconds=$((3600 * hours + 60 * 10#${BASH_REMATCH[5]} + 10#${BASH_REMATCH[6]} - margin))
    limit=(--wall-time "$((seconds > 0 ? seconds : 1))")
fi

# Slurm sends SIGTERM 30 s before it kills a job. The script outlives it to wait for the checkpoint,
# and so does Open MPI's mpiexec, which would otherwise kill its ranks after a second.
trap : TERM
export OMPI_MCA_odls_base_sigkill_timeout=${OMPI_MCA_odls_base_sigkill_timeout:-25}

# A failure ends the script here, so a case that blows up is not queued again.
"${launcher[@]}" haloflux run "$case_file" --out "$folder" --resume "${limit[@]}" "$@"

# A SIGTERM before the time is up is a cancellation or a preemption, and Slurm decides what follows.
causes="the wall time"
((SECONDS < seconds)) || causes+="|SIGTERM"
if grep -qE "\"stopped\": \"($causes)\"" "$folder/summary.json"; then
    scontrol requeue "$SLURM_JOB_ID"
fi
