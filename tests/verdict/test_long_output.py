"""Sizes at which quadratic reading takes minutes or hours, and linear reading a moment."""

import pytest

from tvmbisect.util.ansi import strip_ansi
from tvmbisect.util.redact import redact
from tvmbisect.verdict import build_log
from tvmbisect.verdict.judge import Judge
from tvmbisect.verdict.model import Run

SIZE = 400_000


def repeated(piece, size=SIZE):
    return piece * (size // len(piece))


@pytest.mark.parametrize("piece", ["x", "a.", "a/", "1_", "deadbeef-"])
def test_a_long_last_line(piece):
    run = Run(f"{repeated(piece)} src/last.cc:7: it went wrong here", 1)
    failure = Judge().failure(run)
    assert (failure.origin, failure.quotes()[-1]) == ("last.cc", "it went wrong here")
    assert failure.likeness(Judge().failure(Run(f"{run.output} again", 1))) == "reworded"


def test_a_long_line_before_a_crash():
    output = f"{repeated('Assertion ', 10 * SIZE)}\n  what():  it broke"
    assert Judge().failure(Run(output, 134)).message == "what():  it broke"


def test_long_lines_in_a_build_log():
    unclosed = repeated("No rule to make target `", 3 * SIZE)
    assert build_log.missing_paths(f"{unclosed}\nNo rule to make target `a/b'") == ["a/b"]
    unclosed = repeated("Could NOT find A (missing: ", 3 * SIZE)
    log = f"CMake Error: {unclosed} Could NOT find Git (missing: GIT_EXECUTABLE)"
    assert build_log.missing_programs(log) == ["git"]


@pytest.mark.parametrize("piece", ["a", "://", "://a:", "?a", "&a_", "\x1b", "ghp_"])
def test_a_long_line_without_secrets_or_colours(piece):
    text = f"?{repeated(piece)}"
    assert redact(strip_ansi(text)) == text
