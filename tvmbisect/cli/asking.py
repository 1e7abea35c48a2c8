"""Shows a person a build, and reads their verdict."""

import sys
from typing import TYPE_CHECKING

import typer

from tvmbisect.cli.output import show
from tvmbisect.errors import Error
from tvmbisect.history.model import short

if TYPE_CHECKING:
    from tvmbisect.oracle.manual import Question, Reply

_REPLIES: "dict[str, Reply]" = {
    "good": "good",
    "g": "good",
    "bug": "bug",
    "b": "bug",
    "bad": "bug",
    "skip": "skip",
    "s": "skip",
    "undo": "undo",
    "u": "undo",
}
_LAST_LINES = 20


def ask_at_terminal(question: "Question") -> "Reply":
    """Ask for a verdict. End of input stops the search as Ctrl-C does, so it can be resumed."""
    _describe(question)
    choices = ["good", "bug", "skip", *["undo"] * question.can_undo, "shell", "quit"]
    while True:
        typer.echo(f"{short(question.commit)}: {', '.join(choices)}? ", nl=False, err=True)
        typed = (sys.stdin.readline() or "quit").strip().lower()
        if (reply := _REPLIES.get(typed)) and reply in choices:
            return reply
        if typed in ("quit", "q"):
            raise KeyboardInterrupt
        if typed == "shell":
            _open_shell(question)


def _describe(question: "Question") -> None:
    show(f"\n{short(question.commit)} is built: {question.title}", style="bold", stderr=True)
    lines = [f"{name}={path}" for name, path in question.folders.items()]
    lines += [f"| {line}" for line in question.output.splitlines()[-_LAST_LINES:]]
    lines += [f"the repro exited with {question.exit_code}"] if question.exit_code else []
    for line in lines:
        show(f"  {line}", stderr=True, wrap=False)


def _open_shell(question: "Question") -> None:
    show("Type repro to run the case, and exit to give the verdict.", stderr=True)
    try:
        question.open_shell()
    except Error as error:  # the build is still there to be judged
        show(f"error: {error}", stderr=True)
