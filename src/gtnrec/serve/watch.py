"""Keeping the newest good model, and its filters, ready to serve. Each file is taken up on its own."""

import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol, Self

import psutil

from gtnrec.core.console import Console
from gtnrec.core.errors import InputError
from gtnrec.io.logs.item_lists import RuleList, read_rules
from gtnrec.ranking.filters import Filter
from gtnrec.recommender import Recommender

POLL_SECONDS = 0.25
# Half of a list is also a list. So one that was rewritten in place and lost rules must rest this long.
REST_SECONDS = 5.0


class Files(NamedTuple):
    model: Path
    allow: Path | None = None
    deny: Path | None = None


class Stamp(NamedTuple):
    """It changes whenever a file is written, replaced or removed."""

    inode: int = 0
    size: int = 0
    modified: int = 0
    changed: int = 0

    @staticmethod
    def of(path: Path) -> Stamp:
        try:
            status = path.stat()
        except OSError:
            return Stamp()
        return Stamp(status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@dataclass
class Watched:
    path: Path
    served: Stamp  # of the file that is in use
    tried: Stamp  # of the last that was taken up or refused
    latest: Stamp
    rests_until: float = 0.0
    refused: bool = False

    @staticmethod
    def of(path: Path) -> Watched:
        stamp = Stamp.of(path)
        return Watched(path, served=stamp, tried=stamp, latest=stamp)

    def refuse(self, error: Exception) -> None:
        self.tried, self.refused = self.latest, True
        Console().print(f"Still serving the earlier {self.path}. {error or type(error).__name__}")

    def is_due(self) -> bool:
        """Whether it has changed, and has stayed the same since the last look."""
        before, self.latest = self.latest, Stamp.of(self.path)
        if self.latest != before:
            self.rests_until = 0.0
        return self.latest == before != self.tried and time.monotonic() >= self.rests_until


@dataclass(frozen=True, eq=False)
class Served:
    """All that a request reads, so that it sees one version from start to end."""

    model: Recommender
    allow: Filter | None
    deny: Filter | None
    version: int


class Source(Protocol):
    """What the routes read."""

    @property
    def served(self) -> Served: ...

    @property
    def stale(self) -> bool: ...


class Followers(Protocol):
    """Other processes that serve what a watcher takes up."""

    def publish(self, served: Served) -> Served: ...

    def mark(self, stale: bool) -> None: ...


class Watcher:
    """Inside its `with` block, a thread replaces `served` whenever a file changes and is good."""

    def __init__(self, files: Files, console: Console, followers: Followers | None = None) -> None:
        self._console, self._stop, self._followers = console, threading.Event(), followers
        paths = {role: path for role, path in files._asdict().items() if path is not None}
        self._files = {role: Watched.of(path) for role, path in paths.items()}
        model = _ready_model(files.model)
        self._rules = {role: _read(path, model) for role, path in paths.items() if role != "model"}
        self.served = self._serving(model, 1)

    @property
    def stale(self) -> bool:
        """Whether the newest state of some file was refused."""
        return any(file.refused for file in self._files.values())

    def __enter__(self) -> Self:
        threading.Thread(target=self._watch, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()

    def _watch(self) -> None:
        while not self._stop.wait(POLL_SECONDS):
            self._look()
            if self._followers is not None:
                with suppress(OSError):
                    self._followers.mark(self.stale)

    def _look(self) -> None:
        """Nothing about a new file may stop the old one being served."""
        model, taken = self.served.model, []
        for role, file in self._files.items():
            try:
                if not file.is_due():
                    continue
                if role == "model":
                    model = _ready_model(file.path)
                elif not self._take_up_rules(role, file, model):
                    continue
                taken.append(file)
            except Exception as error:
                file.refuse(error)
        if not taken:
            return
        try:
            self.served = self._serving(model, self.served.version + 1)
        except OSError as error:  # there is no room for the workers' copy
            for file in taken:
                file.refuse(error)
            return
        self._console.print(f"Now serving version {self.served.version}.")
        for file in taken:
            file.served, file.tried, file.refused = file.latest, file.latest, False

    def _take_up_rules(self, role: str, file: Watched, model: Recommender) -> bool:
        """Read a filter's file again. False means that it may not be whole yet."""
        if _is_open_for_writing(file.path):
            return False
        in_place = file.latest.inode == file.served.inode
        if in_place and not file.latest.size:  # which is what a failed export leaves
            raise InputError("It is empty. To clear a list, leave its header line, item_id.")
        rules = _read(file.path, model)
        if Stamp.of(file.path) != file.latest:
            return False
        if in_place and not file.rests_until and not rules.includes(self._rules[role]):
            file.rests_until = time.monotonic() + REST_SECONDS
            return False
        self._rules[role] = rules
        return True

    def _serving(self, model: Recommender, version: int) -> Served:
        filters = {role: Filter.of(rules, model.log) for role, rules in self._rules.items()}
        self._console.print(
            *(f"{self._files[role].path}: {found.summary()}." for role, found in filters.items())
        )
        served = Served(model, filters.get("allow"), filters.get("deny"), version)
        return served if self._followers is None else self._followers.publish(served)


def _ready_model(path: Path) -> Recommender:
    # A private copy, as a mapped file that someone overwrites in place would end the server.
    model = Recommender.load(path, memory_map=False)
    warm_up(model)
    return model


def warm_up(model: Recommender) -> None:
    """Whatever is built at first use is built here, so that no request waits for it."""
    user, item = model.log.users.ids[:1], model.log.items.ids[:1]
    model.recommend(user, 1)
    model.recommend(user, 1, basket=item, include_seen=True)
    model.recommend([*user, None], 1, where="item_id!=", variety=0.5)
    model.rank({user[0]: item})
    model.audience(item, 1)
    model.similar(item, 1, together=True)
    with suppress(InputError):  # popularity has no similar items
        model.similar(item, 1)


def _read(path: Path, model: Recommender) -> RuleList:
    return read_rules(path, model.log.items, model.state.reading)


def _is_open_for_writing(path: Path) -> bool:
    """As far as the system shows: Linux does, for this user's processes."""
    target = str(path.resolve())
    open_files = (
        file for process in psutil.process_iter(["open_files"]) for file in process.info["open_files"] or ()
    )
    return any(file.path == target and getattr(file, "mode", "r") != "r" for file in open_files)
