import re

import pytest
from hypothesis import example, given, settings
from markdown_it import MarkdownIt

from tests.report import examples
from tvmbisect.github.comments import marker
from tvmbisect.history.model import Change
from tvmbisect.report import comment, markdown
from tvmbisect.report.wording import one_line
from tvmbisect.results.result import Result, Submodule

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
RUN_URL = "https://github.com/example/watch/actions/runs/42"
quickly = settings(derandomize=True, deadline=None, max_examples=40)


def spans(text):
    return [span for token in PARSER.parse(text) for span in token.children or []]


def visible(text):
    return re.sub(r"<[^>]+>|\u2060", "", PARSER.render(text))


def structure(text):
    return [(t.type, t.content if t.type == "html_block" else "") for t in PARSER.parse(text)]


def test_the_report_goes_from_the_answer_to_the_command():
    text = visible(markdown.render([examples.found()]))
    expected = [
        *("Broken by edc10c00d8", "Test Author", "2020-11-05", "example/tvm#101", "transform.cc"),
        *("Culprit: edc10c00d8 bug", "Its parent: c43d770fba good", "99.9%", "fixes the bug"),
        *("Traceback", "Probes", "backend: local", "tvmbisect run cases/yolo_vta.yaml"),
    ]
    assert sorted(expected, key=text.index) == expected


def test_the_finer_evidence_is_shown():
    inner = Submodule(path="dlpack", culprit=None, candidates=["v1", "v2", "v3"])
    result = examples.found(
        submodule=Submodule(path="3rdparty/ffi", culprit="abc", title="Inner", submodule=inner),
        checks=[examples.probe(5, "bug", patches=["llvm.diff"], runs=9, bug_runs=2)],
        change=Change("c", "title", files=tuple(f"file{n}" for n in range(400))),
        failure_rate=0.25,
        threshold=21.5,
        notes=["The message was reworded."],
    )
    text = visible(markdown.render([result]))
    for fact in (
        *("3rdparty/ffi at abc Inner", "dlpack among 3 candidates from v1 to v3", "and 385 more"),
        *("25% of runs", "Threshold: 21.5", "bug in 2 of 9 runs", "was reworded"),
        f"llvm.diff was applied at {examples.commit(5)[:10]}",
    ):
        assert fact in text


def test_without_a_culprit_it_says_why_and_what_each_end_did():
    text = visible(markdown.render([examples.ambiguous(bad="v0.9")]))
    for fact in ("hides the culprit", "good: b6589fc6ab good", "v0.9 was not run", "no LLVM"):
        assert fact in text
    assert "Confidence" not in text


def test_several_results_start_with_a_table():
    text = markdown.render([examples.found(), Result(case="bare")])
    assert PARSER.parse(text)[3].type == "table_open"
    assert "| bare | break | Not finished |" in text


@pytest.mark.parametrize(
    ("issue", "links"),
    [
        ("example/tvm#7", ["https://github.com/example/tvm/issues/7"]),
        ("https://forum.example.org/t/a_(b)", ["https://forum.example.org/t/a_%28b%29"]),
        ("javascript:alert(1)", []),
        ("see the [forum](https://example.org)", []),
    ],
)
def test_an_issue_is_linked_only_if_it_is_an_address(issue, links):
    found = spans(markdown.render([Result(case="c", issue=issue)]))
    assert [span.attrs["href"] for span in found if span.type == "link_open"] == links


def test_logs_are_linked_only_inside_the_run():
    probe = examples.probe(1, "good", log="logs/a b.log", build_log="//example.org/x")
    text = markdown.render([Result(case="c", probes=[probe])])
    assert "| [test](logs/a%20b.log) |" in text


def everything(text):
    results = [examples.filled_with(text), examples.filled_with(text, "ambiguous")]
    return markdown.render(results) + "\n" + comment.render(results, [text, text], None)


PLAIN = structure(everything("plain"))


@quickly
@given(examples.awkward_text.filter(lambda text: one_line(text).strip()))
@example(examples.AWKWARD)
@example("1. a\\|b")
@example("---")
@example("xGH-3")
@example(examples.TOKEN)
def test_text_from_outside_changes_no_structure_and_mentions_nobody(text):
    written = everything(text)
    assert structure(written) == PLAIN
    found = spans(written)
    allowed = {"text", "code_inline", "strong_open", "strong_close", "link_open", "link_close"}
    assert {span.type for span in found} <= allowed
    prose = " ".join(span.content for span in found if span.type == "text")
    assert not re.search(r"@\w|#\d|GH-\d", prose)
    assert not re.search(r"(?m)^\s*::|##\[|[\x00-\x08\x0b-\x1f]|ghp_", written)


@settings(quickly, max_examples=300)
@given(examples.awkward_text)
def test_text_reads_the_same_once_rendered(text):
    paragraph = markdown.render([Result(case="c", reason=text)]).split("\n")[2]
    shown = spans(paragraph) if one_line(text).strip() else []
    assert {span.type for span in shown} <= {"text"}
    assert "".join(span.content for span in shown).replace("\u2060", "") == one_line(text).strip()


def test_a_break_and_a_fix_share_one_comment():
    results = [examples.found(), examples.found(kind="fix")]
    text = comment.render(results, ["log of the break", "log of the fix"], RUN_URL)
    expected = ["Broken by", "log of the break", "Fixed by", "log of the fix", RUN_URL]
    assert sorted(expected, key=text.index) == expected
    assert text.count("<details>") == 2


@pytest.mark.parametrize("filler", ["x", "`", "😀", "@<", "line\n"])
@pytest.mark.parametrize("results", [1, 2, 50])
def test_a_comment_fits_whatever_goes_in(filler, results):
    result = examples.filled_with(filler * 2500).model_copy(update={"notes": [filler * 2500] * 20})
    text = comment.render([result] * results, [filler * 70_000] * results, RUN_URL)
    assert len(f"{marker('case')}\n\n{text}".encode()) <= 65_536
    assert "Broken by" in text
    assert spans(text)[-3].attrs == {"href": RUN_URL}


def test_a_huge_log_keeps_both_ends_and_uses_the_room():
    text = comment.render([examples.found()], ["first\n" + "middle\n" * 50_000 + "last"], None)
    assert re.search(r"(?s)```text\nfirst\n.*characters cut.*\nlast\n```\n\n</details>", text)
    assert len(text) > 60_000
