"""Opening a folder that is laid out like the paper's data sets."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import pooch

from gtnrec.core.console import Console
from gtnrec.core.errors import InputError
from gtnrec.core.interactions import Interactions
from gtnrec.evaluation.holdout import Holdout
from gtnrec.io.logs.read import read_log

FILES = "train.txt", "test.txt"


@dataclass(frozen=True, eq=False)
class DataSet:
    name: str
    checksums: list[str]
    train: Interactions
    test: Holdout


def cache() -> Path:
    return pooch.os_cache("gtnrec")


def checksum(path: Path) -> str:
    """What `git hash-object` prints."""
    content = path.read_bytes()
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


def folders(root: Path | None) -> list[Path]:
    """`root` if it is a data set, or else those inside it."""
    root = root or cache()
    found = [path for path in (root, *sorted(root.glob("*/"))) if all((path / f).is_file() for f in FILES)]
    if not found:
        raise InputError(
            f"Neither {root} nor a folder in it holds train.txt and test.txt. "
            "`gtnrec data gowalla` gets them."
        )
    return [root] if root in found else found


def load(folder: Path, console: Console) -> DataSet:
    """Read both files, and report the pairs that they repeat and share."""
    (train, in_train), (test, in_test) = (read_log(folder / file) for file in FILES)
    holdout, name = Holdout.of(train, test), folder.absolute().name
    if not len(holdout.users):
        raise InputError(f"No user of {folder / FILES[1]} is in {FILES[0]}.")
    console.print(
        f"{name}: {in_train.users:,} users, {in_train.items:,} items, "
        f"{in_train.pairs:,} training pairs and {in_test.pairs:,} test pairs.",
        f"Repeated pairs: {in_train.kept - in_train.pairs:,} in train, "
        f"{in_test.kept - in_test.pairs:,} in test. "
        f"Test pairs that are also in train, and so can never be hit: {holdout.counts()['seen_pairs']:,}.",
    )
    return DataSet(name, [checksum(folder / file) for file in FILES], train, holdout)
