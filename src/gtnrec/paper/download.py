"""Downloading the paper's four data sets."""

from pathlib import Path

import pooch

from gtnrec.core.console import Console
from gtnrec.core.errors import InputError
from gtnrec.io.files import atomic_path, make_folder
from gtnrec.paper import datasets

_GITHUB = "https://raw.githubusercontent.com"
_LIGHTGCN = f"{_GITHUB}/kuandeng/LightGCN/b067ec05f16a24e0e1efe63cd82385f0c469af20/Data"
_KGAT = (
    f"{_GITHUB}/xiangwang1223/knowledge_graph_attention_network/c03737be46ac26a0b5431efe149828e982ffbbfb/Data"
)
# Each folder's address, and the checksums that its commit records for FILES.
SOURCES = {
    "gowalla": (
        f"{_LIGHTGCN}/gowalla",
        ("a27782bd7a1d4d0744148dc0460ea94da74763f2", "9ed5af4b5d21511f33740b4e22e3852f45671800"),
    ),
    "yelp2018": (
        f"{_LIGHTGCN}/yelp2018",
        ("cda12361055ba448ae4bd1070f6000c16dea8f22", "30dfbc3437b27b74cb2970b435a5ec93ad9f2468"),
    ),
    "amazon-book": (
        f"{_LIGHTGCN}/amazon-book",
        ("6ef55159c5f1fd7f6d86eb9ff290d0cc2854ac99", "09e5da4e0bf46c751c4ba0f4375e414fd13512cd"),
    ),
    "lastfm": (
        f"{_KGAT}/last-fm",
        ("905779bf273225caa33049cef2b6cf9b923bd139", "ae3e3402405895b0866be03746d547bd701f6888"),
    ),
}


def download(name: str, root: Path | None, console: Console) -> Path:
    """The data set's folder. A file that is there already, and whole, is kept."""
    if (key := name.lower().replace("last-fm", "lastfm")) not in SOURCES:
        raise InputError(f"There is no data set {name!r}. The data sets are {', '.join(SOURCES)}.")
    (address, checksums), folder = SOURCES[key], make_folder((root or datasets.cache()) / key)
    for file, expected in zip(datasets.FILES, checksums, strict=True):
        if not (folder / file).exists():
            with console.status(f"Downloading {file}"):
                _fetch(f"{address}/{file}", folder / file, expected)
        elif datasets.checksum(folder / file) != expected:
            raise InputError(f"{folder / file} is not the published file. Move it away, and try again.")
    datasets.load(folder, console)
    return folder


def _fetch(url: str, path: Path, expected: str) -> None:
    with atomic_path(path) as temporary:
        try:
            pooch.HTTPDownloader()(url, temporary, None)
        except OSError as error:
            raise InputError(f"Cannot download {url}: {error}") from None
        if datasets.checksum(temporary) != expected:
            raise InputError(f"The download of {url} does not match its checksum. Nothing was saved.")
