"""Writing a file so that a failure never leaves half of one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gtnrec.core.errors import InputError
from gtnrec.io.files.access import Access
from gtnrec.io.files.inputs import input_files
from gtnrec.io.files.scratch import scratch_folder


def check_output(path: str | os.PathLike[str], *inputs: object) -> None:
    """Refuse, before any work, a path that cannot be written or is one of the inputs that are paths."""
    target = Path(os.path.realpath(path))
    try:
        if target.is_dir():
            raise InputError(f"Cannot write {path}: it is a folder. Give the name of a file.")
        if not target.parent.is_dir():
            raise InputError(f"Cannot write {path}: the folder {target.parent} does not exist.")
        exists = Path(path).exists()
        if exists and not target.is_file():
            raise InputError(f"Cannot write {path}: it is a device or a pipe. Give the name of a file.")
        if not os.access(target.parent, os.W_OK | os.X_OK) or (exists and not os.access(target, os.W_OK)):
            raise InputError(f"Cannot write {path}: permission denied.")
        for source in input_files(*inputs) if exists else ():
            if source.exists() and target.samefile(source):
                raise InputError(f"Cannot write {path}: it is also an input. Choose another name.")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error


def make_folder(path: Path) -> Path:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {path}: {error.strerror or error}.") from error
    return path


@contextmanager
def atomic_path(path: str | os.PathLike[str], access: Access = Access()) -> Iterator[Path]:
    """Yield an empty temporary file, with the same suffix, that replaces `path` if the block succeeds.

    The result has the owner and the mode of the file that it replaces, as far as `access` allows.
    """
    check_output(path)
    target = Path(os.path.realpath(path))  # a link keeps pointing at its file
    try:
        with scratch_folder(target.parent) as folder:
            temporary = folder / f"new{Path(path).suffix}"
            temporary.touch()
            usual = temporary.stat()  # taken now, as some writers replace the file with a private one
            yield temporary
            with temporary.open("r+b") as file:
                os.fsync(file.fileno())
            is_new = not target.exists()
            access.apply(temporary, usual if is_new else target.stat(), is_new)
            temporary.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
