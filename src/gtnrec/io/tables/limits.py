"""The largest input that is read. Each limit is far above a real log, and is checked before the work."""

import zipfile
from pathlib import Path

from gtnrec.core.errors import InputError

MOST_ROWS = 2_000_000_000  # row numbers are 32 bits wide
MOST_COLUMNS = 5000
MOST_EMPTY = 100_000_000  # rows and columns of a matrix
# Logs shrink some 5 to 30 times. A packed file may grow by this factor, or to this many bytes.
MOST_GROWTH, ANY_PACKED = 200, 100_000_000
MOST_WORKBOOK_BYTES = 4_000_000_000  # it is unpacked in memory
MOST_LINE_BYTES = 2_000_000  # DuckDB's


def check_size(label: str, count: int, most: int, noun: str, advice: str = "") -> None:
    if count > most:
        raise InputError(f"{label} has over {most:,} {noun}, which is the limit. {advice}".strip())


def check_unpacked(label: str, path: Path, size: int) -> None:
    most = max(ANY_PACKED, MOST_GROWTH * path.stat().st_size)
    check_size(label, size, most, "bytes once unpacked", "If it is a log, unpack it or save it as CSV.")


def check_zip(label: str, path: Path) -> int:
    """Returns its size once unpacked."""
    with zipfile.ZipFile(path) as archive:
        size = sum(part.file_size for part in archive.infolist())
    check_unpacked(label, path, size)
    return size


def check_workbook(label: str, path: Path) -> None:
    if zipfile.is_zipfile(path):
        check_size(label, check_zip(label, path), MOST_WORKBOOK_BYTES, "bytes of sheets", "Save it as CSV.")
