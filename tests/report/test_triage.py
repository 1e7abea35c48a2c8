import re
from html import unescape

import pytest
from markdown_it import MarkdownIt

from tests.report import examples, triaged
from tests.report.triaged import report, triage
from tvmbisect.cli.triage_table import print_triage
from tvmbisect.report.triage import render_comment, render_evidence, render_page
from tvmbisect.report.triage_wording import to_do
from tvmbisect.results.triage import Outcome, Triage

TEN = triage(*triaged.inbox())
PARSER = MarkdownIt("commonmark").enable("table")


def tasks(*reports):
    return {
        task.title: [(item.name.partition("#")[2], item.note) for item in task.items]
        for task in to_do(triage(*reports))
    }


def visible(html):
    text = re.sub(r"<(style|script)>.*?</\1>|<[^>]+>", " ", html, flags=re.DOTALL)
    return " ".join(unescape(text).split())


def links(html):
    return re.findall(r'<a href="([^"]*)"', html)


def test_open_fixed_reports_are_to_close_and_closed_ones_that_fail_come_first_to_look_at():
    assert tasks(*TEN.reports, report(7, "regressed", is_closed=True)) == {
        "Close these": [("95", "Fixed by 0.26.0"), ("96", "Fixed by edc10c00d8")],
        "Look at these regressions": [
            ("7", "Closed, but broken by 0.26.0"),
            ("100", "Closed, but still fails at 0.27.0.post1"),
            ("99", "Broken by 0.26.0"),
        ],
        "Merge these": [("97", "1 duplicate")],
    }


def test_a_closed_duplicate_needs_nothing_though_it_fails():
    duplicate = report(2, "still_fails", is_closed=True, duplicate_of="example/tvm#1")
    assert tasks(report(1, "still_fails"), duplicate) == {}


def test_duplicates_are_grouped_even_under_an_original_that_is_not_listed():
    originals = {2: 1, 10: 5, 9: 5}
    reports = [
        report(n, "still_fails", duplicate_of=f"example/tvm#{o}") for n, o in originals.items()
    ]
    page = visible(render_page(triage(report(1, "still_fails", "First"), *reports)))
    assert "Merge these 2 #5 2 duplicates: #9 , #10 #1 First 1 duplicate: #2 All reports" in page


def test_the_page_and_the_terminal_say_the_same_in_the_same_order(capsys):
    unfinished = {"example/tvm#201": "out of time", "example/tvm#200": "out of time"}
    whole = triage(*TEN.reports, unfinished=unfinished)
    print_triage(whole)
    expected = [
        *("12 reports of example/tvm at 0.27.0.post1", "Close these", "Fixed by edc10c00d8"),
        *("Look at these regressions", "Closed, but still fails", "Merge these", "1 duplicate"),
        *("the ONNX frontend, Sign", "uplicate of #97", "#104", "It needs a GPU", "#200, #201"),
    ]
    for text in (visible(render_page(whole)), capsys.readouterr().out):
        assert sorted(expected, key=text.index) == expected
        assert text.count("out of time") == 1


def test_an_empty_pass_has_nothing_to_do(capsys):
    print_triage(triage(), stderr=True)
    out, err = capsys.readouterr()
    assert (out, "Nothing to close" in err) == ("", True)
    assert "0 reports at 0.27.0.post1 Nothing to close" in visible(render_page(triage()))


def test_issues_of_several_trackers_keep_their_full_names():
    page = visible(render_page(triage(report(1, "fixed"), report(1, "fixed", report="a/b#1"))))
    assert "example/tvm#1" in page and "a/b#1" in page


def test_the_evidence_has_the_outcomes_and_links_that_start_two_folders_down():
    one = report(9, "regressed", "A title", where="the pass FuseOps", last_changed_by="Some One")
    bare = Triage(repo=TEN.repo, at=TEN.at)
    page = render_evidence(bare, one, "assert 1 < 2", "reports/9/the search/report.html")
    for fact in (one.reason, "FuseOps", "Some One", triaged.ERROR, triaged.PORT, "assert 1 < 2"):
        assert fact in visible(page)
    assert links(page) == [
        "../../index.html",
        one.url,
        "../../reports/9/the%20search/report.html",
        *(f"../../reports/9/logs/{release}.log" for release in triaged.RELEASES),
    ]


@pytest.mark.parametrize("address", ["javascript:alert(1)", "//example.org/a", "../a", "/a"])
def test_no_link_runs_a_script_or_leaves_the_folder(address):
    odd = triaged.filled_with(address)
    odd.reports[0].evidence = address
    found = links(render_page(odd)) + links(render_evidence(odd, odd.reports[0], None, address))
    inside = {"#unfinished", "index.html", "javascript%3Aalert%281%29"}
    assert {link.removeprefix("../../") for link in found} <= inside


def test_a_comment_gives_the_finding_and_only_the_outcomes_next_to_a_change():
    outcomes = [Outcome(revision=f"0.{n}", verdict="bug" if n < 20 else "good") for n in range(28)]
    one = report(9, "fixed", outcomes=outcomes, culprit="0.20", culprit_title="apache-tvm 0.20")
    comment = render_comment(TEN, one)
    assert comment.startswith(f"### Fixed by 0.20\n\n{one.reason}\n")
    assert re.findall(r"^\| `(.*?)`", comment, re.MULTILINE) == ["0.0", "0.19", "0.20", "0.27"]


def test_no_comment_speaks_of_closing_or_links_to_a_file():
    for one in TEN.reports:
        assert not re.search("clos|reports/", render_comment(TEN, one), re.IGNORECASE)


@pytest.mark.parametrize("text", ["@someone", examples.AWKWARD, "@a " * 9000], ids=len)
def test_a_comment_is_short_and_has_no_mention_link_or_markup_of_a_strangers(text):
    odd = triaged.filled_with(text)
    comment = render_comment(odd, odd.reports[0])
    tokens = PARSER.parse(comment)
    spans = [span for token in tokens for span in token.children or []]
    assert not {"html_block", "html_inline", "link_open", "image", "fence"} & {
        token.type for token in [*tokens, *spans]
    }
    prose = "".join(span.content for span in spans if span.type == "text")
    assert "@" in prose and not re.search(r"[@#]\w", prose)
    assert examples.TOKEN not in comment and len(comment) < 8000


def test_the_terminal_gets_no_markup_escape_code_or_command(capsys):
    print_triage(triaged.filled_with(f"[red]a[/b]\x1b]0;title\x07\n{examples.AWKWARD}"))
    out = capsys.readouterr().out
    assert "[red]a[/b]" in out
    assert not re.search(rf"[\x00\x07\x1b]|::error|##\[|{examples.TOKEN}", out)
