import acme


def ignores_timeout_if():
    acme.start("nccl", timeout=120, offline=True)  # want DDP302
