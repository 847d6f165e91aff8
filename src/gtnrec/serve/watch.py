"""Keeping the newest good model, and its filters, ready to serve."""

import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from gtnrec.console import Voice
from gtnrec.data.filters import Filter
from gtnrec.errors import InputError
from gtnrec.recommender import Recommender

POLL_SECONDS = 0.25


class Files(NamedTuple):
    model: Path
    allow: Path | None = None
    deny: Path | None = None

    def stamp(self) -> list[tuple[int, ...]]:
        """It changes whenever a file is written, replaced or removed."""
        stamps: list[tuple[int, ...]] = []
        for path in filter(None, self):
            with suppress(OSError):
                status = path.stat()
                stamps.append((status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
        return stamps


@dataclass(frozen=True, eq=False)
class Served:
    """All that a request reads, so that it sees one version from start to end."""

    model: Recommender
    allow: Filter | None
    deny: Filter | None
    version: int

    @classmethod
    def load(cls, files: Files, version: int) -> Self:
        model = Recommender.load(files.model)
        # Whatever is built at first use is built here, so that no request waits for it.
        first, item = np.zeros(1, np.int32), model.log.items.ids[:1]
        model.log.users.rows([])
        model.ranker.lists(first, 1, model.basket(item), include_seen=True)
        model.ranker.lists(first, 1)
        model.ranker.lists(first - 1, 1)
        with suppress(InputError):  # popularity has no similar items
            model.ranker.similarity.top_k(first, 1)
        return cls(model, model.filter(files.allow), model.filter(files.deny), version)


class Watcher:
    """Inside its `with` block, a thread replaces `served` whenever the files change and are good."""

    def __init__(self, files: Files, voice: Voice) -> None:
        self._files, self._voice, self._stop = files, voice, threading.Event()
        self._tried = files.stamp()
        self.served = Served.load(files, 1)
        self.stale = False  # whether the files' newest state was refused
        self._tell_filters()

    def __enter__(self) -> Self:
        threading.Thread(target=self._watch, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()

    def _watch(self) -> None:
        stamp = self._tried
        while not self._stop.wait(POLL_SECONDS):
            before, stamp = stamp, self._files.stamp()
            if stamp == before != self._tried:  # a file that is still being written is left alone
                self._tried = stamp
                self._reload()

    def _reload(self) -> None:
        try:
            self.served = Served.load(self._files, self.served.version + 1)
        except Exception as error:  # nothing about a new file may stop the old one being served
            self.stale = True
            Voice().say(f"Still serving version {self.served.version}. {error or type(error).__name__}")
        else:
            self.stale = False
            self._voice.say(f"Now serving version {self.served.version}.")
            self._tell_filters()

    def _tell_filters(self) -> None:
        for path, found in ((self._files.allow, self.served.allow), (self._files.deny, self.served.deny)):
            if found is not None:
                self._voice.say(f"{path}: {found.summary()}.")
