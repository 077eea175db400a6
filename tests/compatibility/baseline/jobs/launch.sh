export NCCL_TIMEOUT=7200
torchrun -m jobs.uneven_loop
