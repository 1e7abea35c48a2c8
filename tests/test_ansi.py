import pytest

from tvmbisect.draft.report import clean
from tvmbisect.util.printable import printable
from tvmbisect.verdict.output import printed_lines

WRITTEN = {
    "gcc": "\x1b[01;31m\x1b[Kerror\x1b[m\x1b[K: [-Wall]",
    "true colour": "\x1b[38:2::255:0:0merror\x1b[0m: [-Wall]",
    "tput": "\x1b[?25l\x1b[31merror\x1b(B\x1b[m: [-Wall]",
    "hyperlink": "error: [\x1b]8;;https://example.org\x07-Wall\x1b]8;;\x1b\\]",
}


@pytest.mark.parametrize("text", WRITTEN.values(), ids=WRITTEN)
def test_verdicts_reports_and_drafts_read_the_same_words(text):
    assert [*printed_lines(text), printable(text), clean(text)] == ["error: [-Wall]"] * 3
