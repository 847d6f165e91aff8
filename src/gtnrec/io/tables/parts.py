"""The files of a source, each in one of the two forms that are parsed: Parquet, or UTF-8 text."""

import os
import re
import shutil
import sys
import uuid
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any, BinaryIO, NamedTuple

from gtnrec.core.arguments import argument
from gtnrec.core.errors import InputError
from gtnrec.io.files.inputs import STANDARD_INPUT, files_under, is_table, paths_of
from gtnrec.io.tables import limits
from gtnrec.io.tables.table import Opening
from gtnrec.io.tables.text import copy_text
from gtnrec.io.tables.workbook import copy_sheet, is_workbook


class Part(NamedTuple):
    label: str
    path: Path
    is_text: bool
    notes: list[str]
    encoding: str | None  # if it was text, and not Unicode
    partition: dict[str, str]  # the columns that the folders above it stand for, as in date=2024-01-31/


class _File(NamedTuple):
    label: str
    path: Path
    folders: tuple[str, ...] = ()  # between it and the folder, the pattern's start or the zip that was given


def describe(source: Any) -> str:
    """What messages call a source."""
    paths = ["standard input" if path == STANDARD_INPUT else path for path in paths_of(source)]
    if len(paths) > 2:
        return f"{paths[0]} and {len(paths) - 1:,} other files"
    return " and ".join(paths) or "the table"


def readable_parts(source: Any, scratch: Path, opening: Opening) -> list[Part]:
    """`source` is a path, a folder, a pattern, a zip or "-", or a list of those."""
    files = {os.path.realpath(file.path): file for path in paths_of(source) for file in _files(path, scratch)}
    parts = []
    for file in files.values():
        parts.append(_readable(file, scratch / uuid.uuid4().hex, opening))
        opening = replace(opening, usual_encoding=opening.usual_encoding or parts[-1].encoding)
    return parts


def _files(given: str, scratch: Path) -> Iterator[_File]:
    if re.match(r"\w\w+://", given):
        raise InputError(f"{given} is a URL. Download the file and give its path.")
    if given == STANDARD_INPUT:
        yield from _unzipped(_File(describe(given), _saved(sys.stdin.buffer, scratch)), scratch)
        return
    if not (paths := files_under(given)):
        problem = (
            "is a folder with no table in it"
            if Path(given).is_dir()
            else "does not exist, nor matches a file"
        )
        raise InputError(f"{given} {problem}.")
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist.")
        is_given = path == Path(given)
        folders = tuple(name for name in path.parts[:-1] if name not in Path(given).parts)
        file = _File(given if is_given else str(path), path, folders)
        if not path.is_file():  # a pipe can be read only once
            with path.open("rb") as pipe:
                file = file._replace(path=_saved(pipe, scratch))
        yield from _unzipped(file, scratch)


def _unzipped(file: _File, scratch: Path) -> Iterator[_File]:
    """The file itself, or the tables in it if it is a zip."""
    if not _start(file.path).startswith(b"PK"):
        yield file
        return
    if not zipfile.is_zipfile(file.path) or is_workbook(file.path):
        yield file
        return
    limits.check_zip(file.label, file.path)
    try:
        with zipfile.ZipFile(file.path) as archive:
            names = sorted(
                name for name in archive.namelist() if is_table(PurePath(name)) and name[-1] != "/"
            )
            if not names:
                raise InputError(f"{file.label} is a zip with no table in it.")
            for name in names:
                with archive.open(name) as member:
                    yield _File(f"{file.label}/{name}", _saved(member, scratch), PurePath(name).parts[:-1])
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(
            f"Cannot unpack {file.label}, which is damaged or has a password: {error}."
        ) from None


def _readable(file: _File, copy: Path, opening: Opening) -> Part:
    start = _start(file.path)
    partition = dict(name.split("=", 1) for name in file.folders if re.match(r"\w+=", name))
    if start == b"PAR1\x15" or (start.startswith(b"PAR1") and file.label.endswith(".parquet")):
        return Part(file.label, file.path, False, [], None, partition)
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return Part(file.label, copy, True, copy_sheet(file.path, copy, file.label, opening), None, partition)
    encoding = copy_text(file.path, copy, file.label, opening, gzipped=start.startswith(b"\x1f\x8b"))
    notes = [f"Read the text as {encoding}. If letters look wrong, {argument('encoding')} changes that."]
    return Part(file.label, copy, True, notes if encoding else [], encoding, partition)


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(5)


def _saved(stream: BinaryIO | Any, scratch: Path) -> Path:
    with (path := scratch / uuid.uuid4().hex).open("wb") as file:
        shutil.copyfileobj(stream, file)
    return path
