#!/usr/bin/env bash
# The paper's run on two machines with four GPUs each. Build with `make CUDA=1 MPI=1`, and then:
#   sbatch examples/train.sbatch DATA/ontonotes5/train.conll runs/paper
# Submit it again to go on. The corpus, the run's folder and the model's cache must be on a shared disk.
#SBATCH --job-name=exner
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=4
#SBATCH --time=04:00:00
#SBATCH --requeue
# Two minutes before the limit, the ranks finish their step and save.
#SBATCH --signal=TERM@120
set -euo pipefail

# --episodes is part of the recipe, so it stays 8 if the run resumes on fewer ranks. These steps see
# as many episodes as the config's do.
srun --mpi=pmix --kill-on-bad-exit \
    build/exner train configs/paper-ontonotes.ini --train "$1" --out "$2" \
    --resume --episodes 8 --steps 940 --device cuda --precision bf16
