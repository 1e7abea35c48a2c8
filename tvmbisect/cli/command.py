"""Registers commands, and turns their errors and signals into messages and exit codes."""

import functools
import inspect
import signal
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, is_typeddict

import typer
from typer.core import TyperArgument, TyperCommand, TyperGroup, TyperOption

from tvmbisect.cli.flags import EACH_CASES_OWN, options_of
from tvmbisect.cli.output import wrapped
from tvmbisect.errors import EXPECTED, Error, ExitCode, as_error

if TYPE_CHECKING:
    from tvmbisect.events import Listener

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
        return app.command(name, cls=_ParsingCommand, epilog=epilog)(guarded)

    return register


@contextmanager
def recording(
    out: Path | None, name: str, *, may_redraw: bool = True
) -> Iterator[tuple[Path, "Listener"]]:
    """Yield the folder for a run's reports and logs, and the listener that shows its progress."""
    from tvmbisect.cli.terminal import showing_events
    from tvmbisect.results.folder import given_or_new

    with given_or_new(out, name) as folder, showing_events(may_redraw=may_redraw) as listener:
        yield folder, listener


def complain(error: Error) -> None:
    from tvmbisect.util.printable import printable

    with suppress(OSError):  # stderr may be on the disk that is full; the exit code still tells
        typer.echo(wrapped(printable(f"error: {error}"), sys.stderr), err=True)


class _PlainHelp:
    """Hides type names from the help of arguments and switches. Typer has no option for that."""

    def get_params(self, ctx: Any) -> list[Any]:
        params: list[Any] = super().get_params(ctx)  # type: ignore[misc]
        for param in params:
            if isinstance(param, TyperArgument) or (
                isinstance(param, TyperOption) and param.is_flag
            ):
                vars(param)["display_type_rich"] = lambda ctx: None
        return params


class Group(_PlainHelp, TyperGroup):
    pass


class _ParsingCommand(_PlainHelp, TyperCommand):
    """Parses two forms that Typer does not support: `-- COMMAND`, and `--post` with no value."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        options = {param.name: param for param in self.params if isinstance(param, TyperOption)}
        end = args.index("--") if "--" in args else len(args)
        own, rest = args[:end], args[end:]
        if "post" in options and not options["post"].is_flag:
            own = _with_post_filled(own)
        if "run" in options and (command := _as_command(rest[1:])):
            own, rest = [*own, f"--run={command}"], []
        return super().parse_args(ctx, [*own, *rest])


def _with_post_filled(args: list[str]) -> list[str]:
    pairs = zip(args, [*args[1:], "-"], strict=False)
    return [
        f"--post={EACH_CASES_OWN}" if word == "--post" and after.startswith("-") else word
        for word, after in pairs
    ]


def _as_command(words: list[str]) -> str:
    """Return the words after `--` as a shell command, or "" if they name cases."""
    if not words:
        return ""
    from tvmbisect.build.script import shell_word
    from tvmbisect.spec.load import names_cases

    if all(names_cases(Path(word)) for word in words):
        return ""
    # A single word is already shell text.
    return words[0] if len(words) == 1 else " ".join(map(shell_word, words))
