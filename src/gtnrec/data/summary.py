"""What reading a log found, for telling the user."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Summary:
    source: str
    rows: int  # read, including those left out
    users: int
    items: int
    pairs: int
    columns: dict[str, str] = field(default_factory=dict)  # role: the column's name
    left_out: dict[str, int] = field(default_factory=dict)  # reason: rows, each under its first reason only
    hints: tuple[str, ...] = ()
    weighted: bool = False

    @property
    def kept(self) -> int:
        return self.rows - sum(self.left_out.values())

    def lines(self) -> list[str]:
        lines = [
            f"Read {counted(self.rows, 'row')} from {self.source}: {counted(self.users, 'user')}, "
            f"{counted(self.items, 'item')}, {counted(self.pairs, 'pair')}."
        ]
        if self.columns:
            lines.append(
                f"Columns: {', '.join(f'{role} = {name!r}' for role, name in self.columns.items())}."
            )
        lines += [f"Left out {counted(rows, 'row')} with {reason}." for reason, rows in self.left_out.items()]
        if repeats := self.kept - self.pairs:
            weight = "the sum of their weights" if self.weighted else "weight 1"
            rule = f"All rows of a pair make one edge, with {weight}."
            lines.append(f"Repeated pairs: {counted(repeats, 'extra row')}. {rule}")
        return [*lines, *self.hints]


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
