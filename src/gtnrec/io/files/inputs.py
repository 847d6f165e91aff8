"""Which files a source stands for: a path, a folder, a pattern, or a list of those."""

import glob
import os
from pathlib import Path, PurePath

STANDARD_INPUT = "-"
_TABLE_SUFFIXES = {".csv", ".tsv", ".tab", ".txt", ".dat", ".data", ".inter", ".json", ".jsonl", ".ndjson"}
_TABLE_SUFFIXES |= {".parquet", ".pq", ".xlsx", ".xls", ".xlsb", ".xlsm", ".ods", ".gz", ".zip", ""}
_NOTICES = "readme", "license", "licence", "manifest"


def paths_of(source: object) -> list[str]:
    """The paths that a source consists of. A frame has none."""
    given = source if isinstance(source, list | tuple) else [source]
    paths = [os.fspath(each) for each in given if isinstance(each, str | os.PathLike)]
    return paths if len(paths) == len(given) else []


def files_under(path: str) -> list[Path]:
    """The tables in a folder, or the matches of a pattern. A file that exists is never a pattern."""
    if os.path.isdir(path):  # noqa: PTH112 (never raises)
        found = (each for each in Path(path).rglob("*") if is_table(each.relative_to(path)))
        return sorted(each for each in found if each.is_file())
    if os.path.lexists(path) or glob.escape(path) == path:
        return [Path(path)]
    matches = sorted(glob.glob(path, recursive=True))  # noqa: PTH207 (the pattern may be absolute)
    return [file for match in matches if not Path(match).name.startswith("_") for file in files_under(match)]


def input_files(*sources: object) -> list[Path]:
    return [file for source in sources for path in paths_of(source) for file in files_under(path)]


def is_table(member: PurePath) -> bool:
    """Whether a file in a folder or a zip may be part of the log, unlike `_SUCCESS` or a README."""
    is_hidden = any(part.startswith((".", "_", "~$")) for part in member.parts)
    is_notice = member.name.lower().startswith(_NOTICES)
    return member.suffix.lower() in _TABLE_SUFFIXES and not is_hidden and not is_notice
