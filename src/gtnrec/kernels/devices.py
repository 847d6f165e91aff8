"""Choosing a device."""

import torch

from gtnrec.core.arguments import argument
from gtnrec.core.errors import InputError


def choose_device(name: str | None) -> str:
    """The name of the device to work on. One that the machine lacks is refused."""
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    present = ["cpu", *(["cuda", *gpus] if gpus else [])]
    if name is not None and name not in present:
        raise InputError(
            f"{argument('device', name)} is not available; this machine has {', '.join(present)}."
        )
    return name or "cpu"
