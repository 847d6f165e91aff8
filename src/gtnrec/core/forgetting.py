"""The users whom a model was told to forget, kept without their ids so that no slice brings them back."""

import hashlib
import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gtnrec.core.interactions import Interactions
from gtnrec.core.timeline import DAY
from gtnrec.core.vocabulary import texts, without_point


@dataclass(frozen=True)
class Forgotten:
    salt: str = ""
    until: dict[str, int] = field(default_factory=dict)  # by the hash of an id: when its old events end

    def adding(self, users: Sequence[Any], *logs: Interactions) -> Forgotten:
        """All that these users did up to now is old, and so is all that the logs hold of them."""
        until = time.time_ns() // 1000 + DAY  # a log's times may be local ones, read as UTC
        for log in logs:
            if log.time is not None and len(log):
                theirs = log.time[log.users.among(users)[log.user]]
                until = max(until, log.span[1], int(theirs.max(initial=until)))
        salt = self.salt or secrets.token_hex(16)
        return Forgotten(salt, self.until | dict.fromkeys(_hashes(users, salt), until))

    def removed_from(self, events: Interactions) -> Interactions:
        """The events without the forgotten users' old ones. Without times, all of theirs count as old."""
        if not self.until:
            return events
        never = np.iinfo(np.int64).min
        until = np.array(
            [self.until.get(each, never) for each in _hashes(events.users.ids.tolist(), self.salt)]
        )
        is_old = until[events.user] > never if events.time is None else events.time <= until[events.user]
        rest = events.without(is_old)
        # A matrix can hold an id that has no event.
        has_events = np.bincount(rest.user, minlength=len(rest.users)) > 0
        was_forgotten = rest.users.among(events.users.ids[until > never].tolist())
        return rest.with_ids(has_events | ~was_forgotten, np.ones(len(rest.items), bool))


def _hashes(users: Sequence[Any], salt: str) -> list[str]:
    spelled = (without_point(str(text)).encode(errors="surrogatepass") for text in texts(users))
    return [hashlib.blake2b(text, digest_size=16, key=salt.encode()).hexdigest() for text in spelled]
