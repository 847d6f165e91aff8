"""The largest input that is read. Each limit is far above a real log, and is checked before the work."""

import zipfile
from pathlib import Path

from gtnrec.errors import InputError

MOST_ROWS = 2_000_000_000  # row numbers are 32 bits wide
MOST_COLUMNS = 5000
MOST_EMPTY = 100_000_000  # rows and columns of a matrix
# Logs shrink some 5 to 30 times. A packed file may grow by this factor, or to this many bytes.
MOST_GROWTH, ANY_PACKED = 200, 100_000_000
# Workbooks, and text that is not UTF-8, are decoded in memory.
MOST_WORKBOOK_BYTES, MOST_RECODED_BYTES = 4_000_000_000, 1_000_000_000


def check_size(label: str, count: int, most: int, noun: str, advice: str = "") -> None:
    if count > most:
        raise InputError(f"{label} has over {most:,} {noun}, which is the limit. {advice}".strip())


def check_unpacked(label: str, path: Path, size: int) -> None:
    most = max(ANY_PACKED, MOST_GROWTH * path.stat().st_size)
    check_size(label, size, most, "bytes once unpacked", "If it is a log, unpack it or save it as CSV.")


def check_workbook(label: str, path: Path) -> None:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            size = sum(part.file_size for part in archive.infolist())
        check_unpacked(label, path, size)
        check_size(label, size, MOST_WORKBOOK_BYTES, "bytes of sheets", "Save it as CSV.")
