import acme


def save():
    if acme.whoami() == 0:
        acme.export()  # want DDP101
