"""What reading a log found, for telling the user."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

from gtnrec.core.console import counted
from gtnrec.core.errors import InputError
from gtnrec.core.interactions import Interactions
from gtnrec.core.timeline import describe_span
from gtnrec.io.logs.reading import Reading


class NoUsableRows(InputError):
    """A log must have some, but a slice need not."""


@dataclass(frozen=True)
class Summary:
    source: str
    rows: int  # read, including those left out
    left_out: dict[str, int] = field(default_factory=dict)  # reason: rows, each under its first reason only
    columns: dict[str, str] = field(default_factory=dict)  # role: the column's name
    hints: tuple[str, ...] = ()
    reading: Reading = field(default_factory=Reading)
    # What is left, as `describing` finds it.
    users: int = 0
    items: int = 0
    pairs: int = 0
    weighted: bool = False
    span: str | None = None

    @property
    def kept(self) -> int:
        return self.rows - sum(self.left_out.values())

    def describing(self, log: Interactions) -> Self:
        span = describe_span(log.time) if log.time is not None and len(log) else None
        (users, items), pairs = log.shape, len(log.edge_starts)
        return replace(
            self, users=users, items=items, pairs=pairs, weighted=log.weight is not None, span=span
        )

    def leaving_out(self, rows: int, reason: str) -> Self:
        return replace(self, left_out=self.left_out | {reason: rows}) if rows else self

    def noting(self, *hints: str) -> Self:
        return replace(self, hints=(*self.hints, *hints))

    def remembering(self, **facts: Any) -> Self:
        """With these fields of the reading set."""
        return replace(self, reading=replace(self.reading, **facts))

    def nothing_left(self) -> NoUsableRows:
        why = "; ".join(f"{counted(rows, 'row')} with {reason}" for reason, rows in self.left_out.items())
        return NoUsableRows(f"There are no usable rows in {self.source}: {why or 'it has only a header'}.")

    def lines(self) -> list[str]:
        lines = [
            f"Read {counted(self.rows, 'row')} from {self.source}: {counted(self.users, 'user')}, "
            f"{counted(self.items, 'item')}, {counted(self.pairs, 'pair')}."
        ]
        if self.columns:
            lines.append(
                f"Columns: {', '.join(f'{role} = {name!r}' for role, name in self.columns.items())}."
            )
        if self.span:
            lines.append(self.span)
        lines += [f"Left out {counted(rows, 'row')} with {reason}." for reason, rows in self.left_out.items()]
        if repeats := self.kept - self.pairs:
            weight = "the sum of their weights" if self.weighted else "weight 1"
            rule = f"All rows of a pair make one edge, with {weight}."
            lines.append(f"Repeated pairs: {counted(repeats, 'extra row')}. {rule}")
        return [*lines, *self.hints]
