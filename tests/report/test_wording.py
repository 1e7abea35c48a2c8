import pytest
from hypothesis import given, settings

from tests.report import examples
from tvmbisect.report.wording import cure_sentence, excerpt, headline, measurements, percent
from tvmbisect.results.result import Cure, Probe, Result
from tvmbisect.util.printable import printable


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("tvm::relay::Call\n\tindented é", "tvm::relay::Call\n\tindented é"),
        ("\x1b[1;31mred\x1b[0m\x1b]0;title\x07\x00\u202e", "red"),
        ("a\r\nb\r  ::error::c", "a\nb\n  : :error::c"),
        (":\x1b[0m:stop ##\x00[group]", ": :stop ## [group]"),
        (f"{examples.TOKEN[:9]}\x1b[0m{examples.TOKEN[9:]}", "***"),
        ("bad \udcff byte", "bad  byte"),
    ],
)
def test_printable(text, shown):
    assert printable(text) == shown


@settings(derandomize=True, deadline=None)
@given(examples.awkward_text)
def test_no_line_of_printable_text_is_a_command(text):
    for line in printable(text).split("\n"):
        assert line.replace("\t", "").isprintable()
        assert not any(word.startswith("::") or "##[" in word for word in line.split())


def test_no_cut_exposes_part_of_a_token_or_starts_a_command():
    text = f"{examples.TOKEN} a::error::b " * 20
    for limit in range(8, 80):
        cut = excerpt(text, limit)
        assert "a1B2" not in cut
        assert "\n::" not in cut


@pytest.mark.parametrize(
    ("result", "line"),
    [
        (examples.found(), "Broken by edc10c00d8: [Relay] Check the element count in reshape"),
        (Result(case="c", kind="fix", status="found", culprit="0.14.0"), "Fixed by 0.14.0"),
        (examples.ambiguous(), "No single break found: 22 candidates"),
        (examples.ambiguous(status="incomplete"), "Not finished: 22 candidates left"),
        (
            Result(case="c", status="bad_endpoints"),
            "The good and bad revisions do not differ as expected",
        ),
        (
            Result(
                case="c",
                status="bad_endpoints",
                bad="0.27.0",
                probes=[Probe(commit="0.27.0", verdict="good")],
            ),
            "The repro passes at 0.27.0, which was given as bad",
        ),
        (Result(case="c", status="no_good_version"), "No version without the bug was found"),
    ],
)
def test_headline(result, line):
    assert headline(result).removesuffix(" (#101)") == line


def test_confidence_is_never_shown_as_certainty():
    assert [percent(each) for each in (0.95, 0.999, 0.99996)] == ["95%", "99.9%", "over 99.9%"]


def test_a_slowdown_is_given_in_the_repros_own_unit():
    values = {"a": 75, "b": 110, "c": 290}
    probes = [Probe(commit=c, verdict="good", values=[value]) for c, value in values.items()]
    result = Result(case="c", good="a", parent="b", culprit="c", unit="ns", probes=probes)
    assert measurements(result) == (
        "110 ns at the parent and 290 ns at the culprit; the good revision takes 75 ns"
    )


@pytest.mark.parametrize(
    ("kind", "outcome", "letters", "sentence"),
    [
        ("break", "cures", "a", "Reverting the culprit at the bad revision fixes the bug"),
        ("fix", "does_not_cure", "a", "Applying the fix to the bad revision does not fix the bug"),
        ("break", "not_tried", "a", "Reverting the culprit at the bad revision was not tried"),
        (
            "break",
            "cures",
            "abc",
            "Reverting aaaaaaaaaa, bbbbbbbbbb and cccccccccc together at the bad revision fixes"
            " the bug",
        ),
    ],
)
def test_the_cure_names_every_commit(kind, outcome, letters, sentence):
    cure = Cure(outcome=outcome, commits=[letter * 40 for letter in letters])
    assert cure_sentence(Result(case="c", kind=kind, culprit="a" * 40, cure=cure)) == sentence
