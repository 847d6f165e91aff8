"""A file of named arrays and one JSON record, in safetensors' format. docs/model-file.md is its contract."""

import json
import mmap
import os
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from gtnrec.core.errors import InputError
from gtnrec.io.files import Access, atomic_path

FORMAT = 2
_VERSION = "gtnrec_format"
_TEXT = ".json"  # ends the name of an array of text, which is stored as the bytes of a JSON list
_KINDS = {"F": "f", "I": "i", "U": "u"}  # the format's types are such a letter and a number of bits

PathName = str | os.PathLike[str]
Header = dict[str, str]  # the format and the checksums, which tell a file from any other


@dataclass
class MappedFile:
    """The file behind mapped arrays. Writing into it would change them, or kill the process."""

    path: str
    status: os.stat_result
    header: Header

    def check(self) -> None:
        """Refuse to go on if the file was overwritten in place. A file that was replaced stays mapped."""
        try:
            status = os.stat(self.path)  # noqa: PTH116 (each request calls this, and Path is slower)
        except OSError:
            return
        is_untouched = (status.st_mtime_ns, status.st_size) == (self.status.st_mtime_ns, self.status.st_size)
        if is_untouched or not os.path.samestat(status, self.status):
            return
        with suppress(InputError):
            if read(self.path, memory_map=False).header == self.header:
                self.status = status
                return
        raise InputError(
            f"{self.path} was overwritten while the model was in use, so load it again. Replace a model's "
            "file by renaming, as `save` does, or load it with memory_map=False."
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return type(None), ()  # a copy of the arrays does not depend on the file


class Stored(NamedTuple):
    arrays: dict[str, np.ndarray]
    record: dict[str, Any]
    version: int  # of its format
    header: Header
    mapped: MappedFile | None


def write(path: PathName, arrays: dict[str, np.ndarray], record: dict[str, Any], access: Access) -> Header:
    """Write the file atomically, and return its header."""
    stored = {"record": _encode(record)}
    for name, array in arrays.items():
        if array.dtype == object:
            stored[name + _TEXT] = _encode(array.tolist())
        else:
            stored[name] = np.ascontiguousarray(array)
    header = {_VERSION: str(FORMAT)} | {name: _checksum(array) for name, array in stored.items()}
    with atomic_path(Path(path), access) as temporary:
        try:
            save_file(stored, temporary, header)
        except SafetensorError as error:
            raise InputError(f"Cannot write {path}: {error}") from None
    return header


def read_header(path: PathName) -> Header | None:
    """None if there is no model at this path."""
    try:
        with safe_open(path, framework="numpy", backend="pread") as file:
            return file.metadata()
    except SafetensorError, OSError:
        return None


def read(path: PathName, memory_map: bool = True) -> Stored:
    """Open a file and check it. Changing a mapped array changes neither the file nor another process's."""
    if not Path(path).is_file():
        raise InputError(f"Cannot open the model {path}: there is no such file.")
    try:
        with Path(path).open("rb") as file:
            status = os.fstat(file.fileno())
            if memory_map:
                content = np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY), np.uint8)
            else:
                content = np.fromfile(file, np.uint8)
        header, stored = _views(content)
    except OSError as error:
        raise InputError(f"Cannot open the model {path}: {error}.") from None
    except ValueError, KeyError, TypeError, AttributeError:
        raise InputError(f"{path} is not a gtnrec model, or it was cut short.") from None
    version = _version(path, header)
    if {_VERSION: str(version)} | {name: _checksum(array) for name, array in stored.items()} != header:
        raise InputError(f"The model {path} is damaged: its checksums do not match.")
    record = json.loads(stored.pop("record").tobytes())
    for name in [name for name in stored if name.endswith(_TEXT)]:
        stored[name.removesuffix(_TEXT)] = np.array(json.loads(stored.pop(name).tobytes()), dtype=object)
    mapped = MappedFile(os.path.realpath(path), status, header) if memory_map else None
    return Stored(stored, record, version, header, mapped)


def _views(content: np.ndarray) -> tuple[Header, dict[str, np.ndarray]]:
    """The metadata and the arrays in a safetensors file's bytes. The library's reader would copy them."""
    length = int.from_bytes(content[:8].tobytes(), "little")
    if length > len(content):
        raise ValueError("The table of contents is longer than the file.")
    contents, data = json.loads(content[8 : 8 + length].tobytes()), content[8 + length :]
    header, arrays = dict(contents.pop("__metadata__", {})), {}
    for name, entry in contents.items():
        start, end = entry["data_offsets"]
        dtype = f"<{_KINDS[entry['dtype'][0]]}{int(entry['dtype'][1:]) // 8}"
        arrays[name] = data[start:end].view(dtype).reshape(entry["shape"])
    return header, arrays


def _version(path: PathName, header: Header) -> int:
    version = str(header.get(_VERSION))
    if not version.isdecimal():
        raise InputError(f"{path} is not a gtnrec model.")
    if int(version) > FORMAT:
        raise InputError(
            f"The model {path} has format {version}; this gtnrec reads {FORMAT}. Upgrade gtnrec."
        )
    return int(version)


def _encode(value: Any) -> np.ndarray:
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def _checksum(array: np.ndarray) -> str:
    return f"{array.dtype.name} {list(array.shape)} {zlib.crc32(array.data):08x}"
