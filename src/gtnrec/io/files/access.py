"""Who may read a file: no one who could not read its sources."""

import os
import stat
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gtnrec.io.files.inputs import input_files


@dataclass(frozen=True)
class Access:
    """Who may read, besides the owner."""

    everyone: bool = True
    group: int | None = None  # the one group that may, if not everyone

    @staticmethod
    def of(*sources: object) -> Access:
        """What all of the sources allow. One that is not a file, such as a frame or a pipe, sets no limit."""
        access = Access()
        for source in input_files(*sources):
            if os.path.isfile(source):  # noqa: PTH113 (never raises)
                status = source.stat()
                group = status.st_gid if status.st_mode & stat.S_IRGRP else None
                access &= Access(bool(status.st_mode & stat.S_IROTH), group)
        return access

    def __and__(self, other: Access) -> Access:
        if self.everyone or other.everyone:
            return other if self.everyone else self
        return Access(False, self.group if self.group == other.group else None)

    def apply(self, path: Path, like: os.stat_result, is_new: bool) -> None:
        """Give a file the owner, group and mode of `like`, less any right to read that this denies."""
        group = self.group if is_new and not self.everyone and self.group is not None else like.st_gid
        with suppress(PermissionError):  # a member may choose the group, and only root the owner
            if path.stat().st_gid != group:
                os.chown(path, -1, group)
            if path.stat().st_uid != like.st_uid:
                os.chown(path, like.st_uid, -1)
        mode, actual_group = stat.S_IMODE(like.st_mode), path.stat().st_gid
        if not self.everyone:
            mode &= ~stat.S_IRWXO
        may_read = actual_group == group if self.everyone else actual_group == self.group
        if not may_read:  # the group gets only what others have
            mode = mode & ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3
        path.chmod(mode)


OWNER_ONLY = Access(everyone=False)
