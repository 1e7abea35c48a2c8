"""Adds what Typer cannot declare: `-- COMMAND`, a bare `--post`, and help without type names."""

from pathlib import Path
from typing import Any

from typer.core import TyperArgument, TyperCommand, TyperGroup, TyperOption

EACH_CASES_OWN = "post_to"


class _PlainHelp:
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


class Command(_PlainHelp, TyperCommand):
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
