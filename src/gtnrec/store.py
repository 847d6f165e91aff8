"""The model file: named arrays and one JSON record, in safetensors. docs/model-file.md is its contract."""

import json
import zlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from gtnrec.errors import InputError
from gtnrec.files import Access, atomic_path

FORMAT = 2
_VERSION = "gtnrec_format"
_TEXT = ".json"  # ends the name of an array of text, which is stored as the bytes of a JSON list


class Stored(NamedTuple):
    arrays: dict[str, np.ndarray]
    record: dict[str, Any]
    version: int  # of its format
    header: dict[str, str]  # the format and the checksums, which tell this file from any other


def write(
    path: str | Path, arrays: dict[str, np.ndarray], record: dict[str, Any], access: Access
) -> dict[str, str]:
    """Returns the file's header."""
    stored = {"record": _encode(record)}
    for name, array in arrays.items():
        if array.dtype == object:
            stored[name + _TEXT] = _encode(array.tolist())
        else:
            stored[name] = np.ascontiguousarray(array)
    header = {_VERSION: str(FORMAT)} | {name: _checksum(array) for name, array in stored.items()}
    with atomic_path(path, access) as temporary:
        try:
            save_file(stored, temporary, header)
        except SafetensorError as error:
            raise InputError(f"Cannot write {path}: {error}") from None
    return header


def read_header(path: str | Path) -> dict[str, str] | None:
    """None if there is no model at this path."""
    try:
        with safe_open(path, framework="numpy", backend="pread") as file:
            return file.metadata()
    except (SafetensorError, OSError):
        return None


def read(path: str | Path) -> Stored:
    if not Path(path).is_file():
        raise InputError(f"Cannot open the model {path}: there is no such file.")
    try:
        # A mapped file that someone overwrites meanwhile would kill the process, which may be a server.
        with safe_open(path, framework="numpy", backend="pread") as file:
            header = file.metadata() or {}
            _check_format(path, version := header.get(_VERSION, ""))
            stored = {name: file.get_tensor(name) for name in file.offset_keys()}
    except SafetensorError:
        raise InputError(f"{path} is not a gtnrec model, or it was cut short.") from None
    except OSError as error:
        raise InputError(f"Cannot open the model {path}: {error}.") from None
    if {_VERSION: version} | {name: _checksum(array) for name, array in stored.items()} != header:
        raise InputError(f"The model {path} is damaged: its checksums do not match.")
    record = json.loads(stored.pop("record").tobytes())
    for name in [name for name in stored if name.endswith(_TEXT)]:
        stored[name.removesuffix(_TEXT)] = np.array(json.loads(stored.pop(name).tobytes()), dtype=object)
    return Stored(stored, record, int(version), header)


def _check_format(path: str | Path, version: str) -> None:
    if not version.isdecimal():
        raise InputError(f"{path} is not a gtnrec model.")
    if int(version) > FORMAT:
        raise InputError(
            f"The model {path} has format {version}; this gtnrec reads {FORMAT}. Upgrade gtnrec."
        )


def _encode(value: Any) -> np.ndarray:
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def _checksum(array: np.ndarray) -> str:
    return f"{array.dtype.name} {list(array.shape)} {zlib.crc32(array.data):08x}"
