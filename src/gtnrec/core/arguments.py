"""Declaring an argument once, for Python's signature and docstring, the command's option and the checks."""

import functools
import inspect
import shlex
import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import MISSING, Field, field, fields
from numbers import Integral, Real
from typing import Any

from gtnrec.core.errors import InputError

_names_flags = ContextVar("names_flags", default=False)


def option(default: Any, help: str, *, choices: tuple[str, ...] = (), within: tuple[float, ...] = ()) -> Any:
    """A dataclass field that users can set. `within` is its lowest and its highest value."""
    return field(default=default, metadata={"help": help, "choices": choices, "within": within})


def required(help: str) -> Any:
    """A dataclass field that users must give."""
    return option(MISSING, help)


def options(group: Any) -> list[Field[Any]]:
    """The fields of a dataclass that users can set."""
    return [each for each in fields(group) if each.metadata]


@contextmanager
def naming_flags(flags: bool = True) -> Iterator[None]:
    """Inside the block, messages name the command's flags in place of Python's keywords."""
    token = _names_flags.set(flags)
    try:
        yield
    finally:
        _names_flags.reset(token)


def argument(name: str, value: object = None) -> str:
    """An argument as the caller would type it, for a message: `time_col='none'` or `--time-col none`."""
    if not _names_flags.get():
        return name if value is None else f"{name}={value!r}"
    flag = ("-" if len(name) == 1 else "--") + name.replace("_", "-")
    return flag if value is None or value is True else f"{flag} {shlex.quote(str(value))}"


def check_number(name: str, value: Any, low: float, high: float) -> None:
    """Refuse all but a number within the bounds. Whole bounds ask for a whole number."""
    kind, noun = (Integral, "a whole number") if isinstance(low, int) else (Real, "a number")
    is_number = type(value) is type(low) or (isinstance(value, kind) and not isinstance(value, bool))
    if not (is_number and low <= value <= high):
        raise InputError(f"{argument(name)} must be {noun} from {low:,} to {high:,}, not {value!r}.")


def check_flag(name: str, value: Any) -> None:
    """Refuse all but True and False. Any text would be true to Python, even "false"."""
    if isinstance(value, str) or value not in (True, False):
        raise InputError(f"{argument(name)} must be True or False, not {value!r}.")


def check_choice(name: str, value: Any, choices: Iterable[str]) -> None:
    if value not in tuple(choices):
        raise InputError(f"{argument(name)} must be one of {', '.join(choices)}, not {value!r}.")


def check_names(given: Iterable[str], known: list[str]) -> None:
    if unknown := sorted(set(given).difference(known)):
        raise InputError(f"There is no option {unknown[0]!r} here. The options are {', '.join(known)}.")


class Checked:
    """A frozen dataclass of options. It checks them, and turns NumPy's values into plain ones."""

    def __post_init__(self) -> None:
        for each in options(self):
            value = getattr(self, each.name)
            if value is not None:
                object.__setattr__(self, each.name, _checked(each, value))


def _checked(option: Field[Any], value: Any) -> Any:
    choices, within = option.metadata["choices"], option.metadata["within"]
    if choices:
        check_choice(option.name, value, choices)
    if within:
        check_number(option.name, value, *within)
        return type(within[0])(value)
    if option.type in (bool, bool | None):
        check_flag(option.name, value)
        return bool(value)
    if option.type == list[str] | None:
        return [str(each) for each in value] if isinstance(value, list | tuple) else [str(value)]
    if option.type in (str, str | None) and not isinstance(value, Mapping):
        return str(value)
    return value


def takes[**P, A, R](group: Callable[P, A]) -> Callable[[Callable[[A], R]], Callable[P, R]]:
    """Turn a function of one dataclass of options into a function with an argument for each option.

    The result has the dataclass's signature, and a docstring that describes each argument. A keyword
    whose value is None takes its default.
    """
    declared = {each.name: each for each in options(group)}
    signature = inspect.signature(group)

    def decorate(function: Callable[[A], R]) -> Callable[P, R]:
        @functools.wraps(function)
        def call(*args: Any, **keywords: Any) -> R:
            check_names(keywords, list(signature.parameters))
            given: Any = {name: value for name, value in keywords.items() if value is not None}
            return function(group(*args, **given))

        del call.__wrapped__  # or tools would show the inner function's one argument
        returns = inspect.signature(function).return_annotation
        call.__signature__ = signature.replace(return_annotation=returns)  # type: ignore[attr-defined]
        call.__annotations__ = {name: declared[name].type for name in signature.parameters}
        parameters = "\n".join(_described(declared[name]) for name in signature.parameters)
        docstring = inspect.cleandoc(function.__doc__ or "")
        call.__doc__ = docstring.replace(
            "Returns\n-------", f"Parameters\n----------\n{parameters}\n\nReturns\n-------"
        )
        return call

    return decorate


def _described(option: Field[Any]) -> str:
    """An argument's entry in a docstring, in NumPy's style."""
    kind = inspect.formatannotation(option.type)
    if choices := option.metadata["choices"]:
        kind = "{" + ", ".join(map(repr, choices)) + "}"
    default = "" if option.default is MISSING else f", default {option.default!r}"
    help = textwrap.fill(option.metadata["help"], 100, initial_indent="    ", subsequent_indent="    ")
    return f"{option.name} : {kind}{default}\n{help}"
