import torch


def _parse(text):
    parts = text.split("+")[0].split(".")
    return (int(parts[0]), int(parts[1]))


CURRENT_VERSION: tuple = _parse(torch.__version__)
MIN_SUPPORTED_VERSION: tuple = (2, 13)
