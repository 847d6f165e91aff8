"""Notices and progress, on standard error."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import rich.console

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Users' text with its control characters spelled out, so that it cannot drive a terminal."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def some_of(names: Sequence[object], most: int) -> str:
    """The first few of a list, and how many more it has."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(str, names[:most])) + more


@dataclass(frozen=True)
class Console:
    quiet: bool = False

    def print(self, *lines: str) -> None:
        console = self._console()
        for line in lines:
            console.print(printable(line), markup=False, emoji=False, highlight=False, soft_wrap=True)

    @contextmanager
    def progress(self, task: str) -> Iterator[Callable[[float], None]]:
        """A bar, on a terminal or in a notebook. The function that it yields takes a share of the work."""
        from rich.progress import Progress

        with Progress(
            console=self._console(), transient=True, disable=not self._live(), refresh_per_second=4
        ) as bars:
            bar = bars.add_task(task, total=1)
            yield lambda share: bars.advance(bar, share)

    def status(self, task: str) -> AbstractContextManager[object]:
        """A spinner, for work that has no steps to count."""
        return self._console().status(task) if self._live() else nullcontext()

    def _live(self) -> bool:
        console = self._console()
        return not self.quiet and (console.is_terminal or console.is_jupyter)

    def _console(self) -> rich.console.Console:
        import rich.console

        return rich.console.Console(stderr=True, quiet=self.quiet)
