"""Training's state on disk, so that a fit that was stopped goes on to the same model."""

import hashlib
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from gtnrec.core.console import Console
from gtnrec.core.errors import InputError
from gtnrec.io import store
from gtnrec.io.files import make_folder
from gtnrec.io.files.access import OWNER_ONLY
from gtnrec.io.files.scratch import remove_leftovers
from gtnrec.models.training.shard import Shard

SUFFIX = ".gtnrec-state"


@dataclass
class Checkpoints:
    """Files are named by all that the training depends on, so another log or setting never finds them."""

    folder: Path
    seconds: float  # between saves
    name: str
    shard: Shard
    console: Console
    last: float = 0.0

    def restore(self, state: list[Tensor]) -> int:
        """Fill `state` from the newest epoch that every process saved, and return that; or 0."""
        own = {int(path.stem.rsplit("-", 1)[1]) for path in self._files()}
        epoch = max(set.intersection(*self.shard.all_gather(own)), default=0)
        if epoch:
            try:
                arrays, problem = store.read(self._path(epoch), memory_map=False).arrays, None
            except InputError:
                arrays, problem = {}, f"The checkpoint {self._path(epoch)} is damaged. Delete it."
            self.shard.stop_all_if(problem)
            for number, tensor in enumerate(state):
                tensor.detach().copy_(torch.tensor(arrays[str(number)]).view_as(tensor))
            self.console.print(f"Going on from the checkpoint after epoch {epoch}.")
        self.last = time.monotonic()
        return epoch

    def save_if_due(self, epoch: int, state: list[Tensor]) -> None:
        if not any(self.shard.all_gather(time.monotonic() - self.last >= self.seconds)):
            return
        try:
            make_folder(self.folder)
            arrays = {str(number): tensor.detach().cpu().numpy() for number, tensor in enumerate(state)}
            store.write(self._path(epoch), arrays, {}, OWNER_ONLY)
        except InputError as error:  # losing the fit over its safeguard would be worse
            self.console.print(f"Going on without a new checkpoint. {error}")
        if all(self.shard.all_gather(self._path(epoch) in self._files())):
            for older in set(self._files()) - {self._path(epoch)}:
                older.unlink()
        self.last = time.monotonic()

    def _path(self, epoch: int | str) -> Path:
        return self.folder / f"{self.name}-{epoch}{SUFFIX}"

    def _files(self) -> list[Path]:
        return list(self.folder.glob(self._path("*").name))


def digest(facts: object, arrays: Iterable[np.ndarray]) -> str:
    total = hashlib.sha256(repr(facts).encode())
    for array in arrays:
        total.update(np.ascontiguousarray(array).data)
    return total.hexdigest()[:24]


def discard(folder: Path) -> None:
    """Remove the checkpoints in a folder, and the folder if it held nothing else."""
    for path in folder.glob("*" + SUFFIX):
        path.unlink(missing_ok=True)
    remove_leftovers(folder)
    with suppress(OSError):
        folder.rmdir()
