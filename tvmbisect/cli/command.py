"""Registers commands, and turns their errors and signals into messages and exit codes."""

import functools
import inspect
import signal
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Any, is_typeddict

import typer

from tvmbisect.cli import parsing
from tvmbisect.cli.flags import options_of
from tvmbisect.errors import EXPECTED, Error, ExitCode, as_error

Command = Callable[..., None]


def command(
    app: typer.Typer, *examples: str, name: str | None = None
) -> Callable[[Command], Command]:
    """Register a command. A parameter that is a TypedDict becomes one flag per key."""

    def register(function: Command) -> Command:
        signature = inspect.signature(function)
        own = dict(signature.parameters)
        groups = {
            n: options_of(own.pop(n).annotation)
            for n in list(own)
            if is_typeddict(own[n].annotation)
        }
        flags = [flag for group in groups.values() for flag in group.values()]

        @functools.wraps(function)
        def guarded(**values: Any) -> None:
            for parameter, group in groups.items():
                values[parameter] = {key: values.pop(key) for key in group}
            # Actions and systemd stop a job with SIGTERM; clean up as for Ctrl-C.
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, signal.default_int_handler)
            try:
                function(**values)
            except EXPECTED as error:
                complain(problem := as_error(error))
                raise typer.Exit(problem.exit_code) from error
            except typer.Exit:
                raise
            except Exception as error:  # Python would exit 1, which means "no single answer"
                cause = f"a bug in tvmbisect\n{traceback.format_exc().rstrip()}"
                complain(Error(cause, "Please report it, with the lines above."))
                raise typer.Exit(ExitCode.CRASHED) from error

        parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in [*own.values(), *flags]]
        guarded.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        guarded.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        epilog = "\n\n".join(["Examples:", *examples])
        return app.command(name, cls=parsing.Command, epilog=epilog)(guarded)

    return register


def complain(error: Error) -> None:
    from tvmbisect.cli.terminal import wrapped
    from tvmbisect.util.printable import printable

    with suppress(OSError):  # stderr may be on the disk that is full; the exit code still tells
        typer.echo(wrapped(printable(f"error: {error}"), sys.stderr), err=True)
