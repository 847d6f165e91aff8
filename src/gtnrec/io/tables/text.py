"""A text file, copied to the one form that is parsed: UTF-8 with plain line ends."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from gtnrec.core.arguments import argument
from gtnrec.core.errors import InputError
from gtnrec.io.tables import limits
from gtnrec.io.tables.table import Opening

NOT_A_TABLE = "Give a CSV, TSV, Excel, Parquet or JSON Lines file."
CHUNK = 1 << 20
# The detector gives the web's names, by which browsers mean these larger code pages.
_CODECS = {"Shift_JIS": "cp932", "EUC-KR": "cp949", "Big5": "big5hkscs"}


def copy_text(path: Path, copy: Path, label: str, opening: Opening, gzipped: bool) -> str | None:
    """Returns the file's encoding, unless that is UTF-8 or a byte-order mark tells it."""
    encoding, line_ends = opening.encoding, io.IncrementalNewlineDecoder(None, translate=True)
    decoder = _decoder(encoding or "ascii")
    try:
        with copy.open("wb") as file:
            for number, chunk in enumerate(_chunks(path, label, gzipped)):
                if encoding is None and not (chunk.isascii() and b"\0" not in chunk[:2]):
                    decoder = _decoder(encoding := _encoding(chunk, opening.usual_encoding))
                text = line_ends.decode(decoder.decode(chunk))
                if not number and "\0" in text[: 1 << 16]:
                    raise InputError(f"{label} holds binary data, not text. {NOT_A_TABLE}")
                file.write(text.encode())
            file.write(line_ends.decode(decoder.decode(b"", final=True), final=True).encode())
    except UnicodeError as error:
        raise _undecodable(error, copy, label, encoding or "ascii") from None
    return None if codecs.lookup(encoding or "utf-8").name in ("utf-8", "utf-8-sig", "utf-16") else encoding


def first_lines(path: Path) -> list[str]:
    """Up to 200 lines, which tell a file's form. Only the first can be cut short, at the limit on a line."""
    with path.open(encoding="utf-8", newline="\n") as file:
        start, is_whole = file.read(limits.MOST_LINE_BYTES), not file.read(1)
    lines = list(islice(io.StringIO(start, newline="\n"), 200))
    return lines if is_whole or len(lines) == 1 or lines[-1].endswith("\n") else lines[:-1]


def _encoding(chunk: bytes, usual: str | None) -> str:
    """chardetng's answer for most of the lines that are not ASCII. `tld` makes it lean to Western text."""
    from statistics import mode  # here, as every command that opens a model loads this file

    import chardetng_py

    if chunk.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    lines = [line[:10_000] for line in chunk.splitlines() if not line.isascii()][:200] or [b"\xff"]
    name = mode(chardetng_py.detect(line, allow_utf8=True, tld=b"uk") for line in lines)
    return usual if usual and name != "UTF-8" else _CODECS.get(name, name)


def _decoder(encoding: str) -> codecs.IncrementalDecoder:
    try:
        "a".encode(encoding)  # which also refuses the codecs that are not for text
        name = codecs.lookup(encoding).name
    except LookupError:
        raise InputError(
            f"{argument('encoding')} takes a name such as utf-8 or windows-1250, not {encoding!r}."
        ) from None
    return codecs.getincrementaldecoder("utf-8-sig" if name == "utf-8" else name)()


def _chunks(path: Path, label: str, gzipped: bool) -> Iterator[bytes]:
    size = 0
    try:
        with gzip.open(path) if gzipped else path.open("rb") as file:
            while chunk := file.read(CHUNK) + file.readline(CHUNK):
                limits.check_unpacked(label, path, size := size + len(chunk))
                yield chunk
    except EOFError, zlib.error, gzip.BadGzipFile:
        raise InputError(f"{label} is a gzip file that is cut off or damaged. Copy it again.") from None


def _undecodable(error: UnicodeError, copy: Path, label: str, encoding: str) -> InputError:
    """`copy` holds the text of the chunks before the one that failed."""
    chunk, place = getattr(error, "object", b""), getattr(error, "start", 0)
    if b"\0" in chunk and not encoding.lower().startswith("utf-16"):
        return InputError(f"{label} holds binary data, not text. {NOT_A_TABLE}")
    line = 1 + chunk.count(b"\n", 0, place) + sum(done.count(b"\n") for done in _chunks(copy, label, False))
    return InputError(
        f"Line {line:,} of {label} has bytes that are not {encoding}: "
        f"{chunk[max(place - 20, 0) : place + 4]!r}. "
        f"Correct that line, or give the file's {argument('encoding')}."
    )
