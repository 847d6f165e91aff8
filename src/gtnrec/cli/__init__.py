"""The `gtnrec` command. Each command imports what it needs when it runs."""

import atexit
import errno
import gc
import os
import sys
from typing import Annotated

import typer

from gtnrec.cli import demo, deploy, models, paper, query, studies
from gtnrec.core.arguments import naming_flags
from gtnrec.core.errors import InputError
from gtnrec.version import __version__

app = typer.Typer(
    help="Recommendations from a log of clicks or purchases.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (
    demo.demo,
    models.fit,
    query.recommend,
    query.similar,
    query.rank,
    query.audience,
    query.explain,
    query.evaluate,
    studies.compare,
    studies.audit,
    models.update,
    deploy.export,
    deploy.serve,
    query.info,
    paper.data,
    paper.reproduce,
):
    app.command()(command)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"gtnrec {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # The large libraries' objects live as long as the command. Searching them for cycles, time and again as
    # they load and once more at exit, would add up to a second.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    try:
        try:
            with naming_flags():
                app()
        finally:
            sys.stdout.flush()
    except InputError as error:
        _fail(str(error), 2)
    except MemoryError:
        _fail("Out of memory. Use a smaller --dim, or a shorter log.", 1)
    except BrokenPipeError:
        _discard_output()
        sys.exit(1)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        _discard_output()
        _fail(f"Cannot write {error.filename or 'the output'}: {error.strerror}.", 2)


def _discard_output() -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes once more at exit


def _fail(message: str, status: int) -> None:
    from gtnrec.core.console import Console

    Console().print(*f"Error: {message}".split("\n"))
    sys.exit(status)
