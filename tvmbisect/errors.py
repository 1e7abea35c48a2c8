"""The errors that stop a command early, each with an exit code, a cause and a remedy."""

from collections.abc import Callable, Iterable
from enum import IntEnum
from typing import TypeVar

from tvmbisect.util.redact import redact

T = TypeVar("T")
_RESUME = "Run the same command to resume."


class ExitCode(IntEnum):
    """The exit codes, by precedence: a call with several cases returns the first that occurs."""

    INTERRUPTED = 130
    CRASHED = 70
    BAD_INPUT = 2
    MACHINE_TROUBLE = 3
    BUDGET_SPENT = 75
    NO_SINGLE_ANSWER = 1
    FOUND = 0

    @classmethod
    def worst(cls, codes: Iterable["ExitCode"]) -> "ExitCode":
        return min(codes, key=list(cls).index, default=cls.FOUND)


class Error(Exception):
    """An error that stops tvmbisect. It has a `cause`, a `remedy` and the command's `exit_code`."""

    exit_code: ExitCode

    def __init__(self, cause: str, remedy: str = "") -> None:
        self.cause, self.remedy = redact(cause), redact(remedy)
        super().__init__(self.cause, self.remedy)

    def __str__(self) -> str:
        return f"{self.cause}\n  {self.remedy}" if self.remedy else self.cause


class BadInput(Error):
    """A case, a config or an argument is wrong."""

    exit_code = ExitCode.BAD_INPUT


class UnknownRevision(BadInput):
    """The repository or the package index has no revision of the given name or date."""


class Unavailable(BadInput):
    """A revision cannot be fetched or has no recipe.

    A search skips such a revision, unless it was given as the good or the bad one.
    """


class MachineTrouble(Error):
    """The disk, the network or Docker failed. This is never a verdict, and is never cached."""

    exit_code = ExitCode.MACHINE_TROUBLE


class BudgetSpent(Error):
    """The time budget has run out. Repeating the call resumes the work."""

    exit_code = ExitCode.BUDGET_SPENT

    def __init__(self, cause: str = "the budget is spent", remedy: str = _RESUME) -> None:
        super().__init__(cause, remedy)


class Interrupted(Error):
    """The command was stopped by Ctrl-C or SIGTERM."""

    exit_code = ExitCode.INTERRUPTED


def parsed(place: str, parse: Callable[[str], T], text: str) -> T:
    """Parse the text, and report a failure as bad input at `place`, such as a flag."""
    try:
        return parse(text)
    except ValueError as error:
        raise BadInput(f"{place}: {error}") from error


def as_error(error: Error | OSError | KeyboardInterrupt) -> Error:
    if isinstance(error, KeyboardInterrupt):
        return Interrupted("interrupted", _RESUME)
    if isinstance(error, OSError):
        return MachineTrouble(str(error), "Check free space and permissions: tvmbisect doctor")
    return error


EXPECTED = (Error, OSError, KeyboardInterrupt)
"""The exceptions that `as_error` converts. Any other is a bug, and keeps its traceback."""
