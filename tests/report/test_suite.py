"""What the terminal, the reports, the comment and the JUnit XML say of a suite."""

import re
from xml.etree import ElementTree

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.report import examples
from tests.report.examples import commit
from tests.report.test_markdown import spans, structure, visible
from tvmbisect.cli.summary import exit_code, summarise
from tvmbisect.github.comments import marker
from tvmbisect.report import grid, html, junit, markdown
from tvmbisect.report.folder import write_reports
from tvmbisect.report.publish import comment_for
from tvmbisect.report.suite import arrange
from tvmbisect.results.folder import stem_for
from tvmbisect.results.result import Problem, Result, Results
from tvmbisect.results.suite import SuiteRevision
from tvmbisect.util.redact import Redactor


@pytest.fixture(params=["terminal", "markdown", "comment", "page"])
def written(request, capsys, tmp_path):
    def terminal(run):
        summarise(run, tmp_path, as_json=False)
        return capsys.readouterr().out

    return {
        "terminal": terminal,
        "markdown": lambda run: visible(markdown.render(run.results, run.suites)),
        "comment": lambda run: visible(comment_for(run, "ops")),
        "page": lambda run: html.render(run.results, tmp_path, run.suites),
    }[request.param]


def overview_of(run):
    [overview] = arrange(run.results, run.suites)
    return overview


def test_the_culprits_come_first_with_their_tests_and_the_other_tests_last(written):
    text = written(examples.suite(culprits=3, each=1))
    expected = [
        "2 tests broken by 2 commits, 1 test fixed by 1 commit",
        *(f"Broken by {commit(350)[:10]}", "test_op_0_0.py::test_case[0]"),
        *(f"Broken by {commit(700)[:10]}", "test_op_1_0.py::test_case[0]"),
        *(f"Fixed by {commit(1050)[:10]}", "test_op_2_0.py::test_case[0]"),
        *("The newest revision", commit(349)[:10]),
        *("Failing, and never seen to pass", "test_never", "Flaky", "test_race"),
        *("Not run", "needs a GPU"),
    ]
    assert sorted(expected, key=text.index) == expected


def test_tests_without_a_culprit_are_not_given_one(written):
    run = examples.suite(culprits=3, each=2)
    _, unclear, found = run.results
    run.results = [found, examples.ambiguous(case="ops", tests=unclear.tests)]
    text = written(run)
    assert "2 tests broken by 1 commit, 2 tests broken with no culprit found" in text
    for words in ("No single break found", "hides the culprit", "Fixed, but not searched for yet"):
        assert words in text
    assert exit_code(run) == 1


def test_a_suite_in_which_nothing_changed_says_so(written):
    run = examples.suite(culprits=0)
    run.results = [Result(case="ops", status="bad_endpoints", reason="Check the ends.")]
    text = written(run)
    assert text.index("No test was broken or fixed") < text.index("Check the ends.")


def test_a_case_of_one_test_reads_as_a_script_does(written):
    run = examples.suite(culprits=1, each=1)
    del run.suites[0].tests[1:]
    assert written(run) == written(Results(results=run.results))


def test_many_tests_are_counted_by_file(written):
    text = re.sub("<.*?>", "", written(examples.suite(culprits=1, each=320)))
    assert "50 tests in tests/relax/test_op_0_4.py · 25 of them with AssertionError" in text
    assert "and 70 more tests in 2 files" in text


def test_a_suite_keeps_its_place_among_other_cases_and_only_its_own_results():
    run = examples.suite(case_id="mine")
    for result in run.results:
        result.case_id = "mine"
    first, namesake = Result(case="first"), Result(case="ops", case_id="another")
    parts = arrange([first, run.results[0], namesake, run.results[1]], run.suites)
    assert (parts[0], parts[1].results, parts[2:]) == (first, run.results[::-1], [namesake])


def test_under_watch_the_comment_has_only_what_changed():
    run = examples.suite(culprits=1, watched=True)
    text = comment_for(run, "ops")
    assert "test_case[1]" in text
    assert not re.search("test_never|test_race|test_cuda|passing", text)
    before = run.suites[0].revisions[0]
    before.outcomes = before.outcomes.replace("s", ".")
    assert "test_cuda" in comment_for(run, "ops")


@pytest.mark.parametrize(
    ("culprits", "each", "text"),
    [(1, 5000, None), (40, 7, None), (40, 2, "😀<" * 200), (3, 9, "`" * 900)],
)
def test_the_comment_fits_and_names_every_culprit(culprits, each, text):
    run = examples.suite(culprits, each, text=text)
    body = comment_for(run, "ops")
    assert len(f"{marker('ops')}\n\n{body}".encode()) <= 65_536
    assert all(result.culprit[:10] in body for result in run.results)
    assert body.count("\n<details>") == body.count("\n</details>")


def test_ids_and_messages_stay_text(tmp_path):
    def everything(run):
        return f"{markdown.render(run.results, run.suites)}\n{comment_for(run, 'ops')}"

    plain, awkward = (examples.suite(1, 7, text=text) for text in ("plain", examples.AWKWARD))
    assert structure(text := everything(awkward)) == structure(everything(plain))
    assert "html_inline" not in {span.type for span in spans(text)}
    page = html.render(awkward.results, tmp_path, awkward.suites)
    assert not re.search(f"<script|<img|<!--|\x1b|{examples.TOKEN}", page)


def test_a_secret_is_masked_in_a_tests_id_but_never_in_the_outcomes():
    run, redact = examples.suite(1, 9, text="[hunter2hunter2]"), Redactor()
    redact.add(["hunter2hunter2", "FFFFFFFF"])
    masked = redact(run)
    assert "hunter2" not in masked.model_dump_json(include={"suites"})
    assert masked.suites[0].tests[0].id == masked.results[0].tests[0]
    assert masked.suites[0].revisions[-1].outcomes == "FFFFFFFFFF~s..."


def test_the_grid_of_a_large_suite_joins_equal_rows_and_keeps_every_test():
    run = examples.suite(culprits=40, each=100, passing=997)
    table = grid.grid(overview_of(run))
    rows = [row for _, own in table.groups for row in own]
    assert (len(rows), len(table.columns)) == (44, 82)
    assert rows[0].cells == ".." + "F" * 80
    assert [test for row in rows for test in row.tests] == run.suites[0].tests


def test_rows_that_all_differ_are_bounded_and_a_failed_build_is_shown():
    run = examples.suite(culprits=0, passing=64)
    for bit in range(6):
        outcomes = "   " + "".join(".F"[n >> bit & 1] for n in range(64))
        run.suites[0].revisions.insert(1, SuiteRevision(commit=str(bit), outcomes=outcomes))
    broken = SuiteRevision(commit="x", outcomes="", why_no_tests="does not build")
    run.suites[0].revisions.insert(1, broken)
    *_, (_, rows) = grid.grid(overview_of(run)).groups
    assert [len(row.tests) for row in rows] == [1] * 7 + [57]
    assert (rows[0].cells, rows[-1].cells) == (".!.......", ".!??????.")


def test_each_result_of_a_suite_has_files_of_its_own(tmp_path):
    run = examples.suite(culprits=2)
    run.results += [examples.ambiguous(case="ops", tests=[name]) for name in "ab"]
    write_reports(run, tmp_path)
    assert len({*map(stem_for, run.results)}) == len(list(tmp_path.glob("bisect.*.log"))) == 4
    assert "number 466" in (tmp_path / f"bisect.ops.break.{commit(466)[:10]}.log").read_text()


def entries(run):
    root = ElementTree.fromstring(junit.render(run).encode())
    return root, {
        (case.get("classname"), case.get("name")): [(e.tag, e.text.split("\n")[0]) for e in case]
        for case in root.iter("testcase")
    }


def test_junit_has_each_test_as_it_is_at_the_bad_revision():
    root, found = entries(examples.suite(culprits=3, each=1, passing=1))
    error = "AssertionError: shapes differ in case 0"
    by = {at: f"by {commit(at)[:10]}: [Relax] Change number {at}" for at in (350, 700, 1050)}
    assert found == {
        ("tests.relax.test_op_0_0", "test_case[0]"): [("failure", f"Broken {by[350]}. {error}")],
        ("tests.relax.test_op_1_0", "test_case[0]"): [("failure", f"Broken {by[700]}. {error}")],
        ("tests.relax.test_op_2_0", "test_case[0]"): [("system-out", f"Fixed {by[1050]}")],
        ("tests.test_old", "test_never"): [
            ("failure", "Failing, and never seen to pass. KeyError: 'int4'")
        ],
        ("tests.test_rpc.TestRpc", "test_race"): [("failure", "Flaky. Timeout")],
        ("tests.test_gpu", "test_cuda"): [("skipped", "Not run at one end or both. needs a GPU")],
        ("tests.test_ok_0", "test_ok[0]"): [],
    }
    assert root.find(".//failure").get("message") == f"Broken {by[350]}. {error}"
    assert [root.get(name) for name in ("tests", "failures", "errors", "skipped")] == [*"7401"]


def test_junit_is_not_green_where_the_bad_revision_does_not_build():
    run = examples.suite(culprits=0)
    run.suites[0].revisions[-1] = SuiteRevision(
        commit=commit(1400), outcomes="", why_no_tests="no LLVM"
    )
    root, _ = entries(run)
    assert root.get("errors") == root.get("tests") == "6"


def test_junit_has_an_entry_for_each_other_result_and_error():
    results = [examples.found(), examples.found(kind="fix"), Result(case="cut")]
    problem = Problem(case="typo", cause="no such file", remedy="Check it.", exit_code=2)
    _, found = entries(Results(results=results, errors=[problem]))
    assert {name: tag for name, [(tag, _)] in found.items()} == {
        ("yolo_vta", "break"): "failure",
        ("yolo_vta", "fix"): "system-out",
        ("cut", "break"): "error",
        ("typo", "tvmbisect"): "error",
    }


@settings(derandomize=True, deadline=None, max_examples=20)
@given(examples.awkward_text | st.text())
@example(f"{examples.AWKWARD}\ufffe\uffff]]>&#0;\x0c")
def test_junit_is_valid_whatever_the_text(text):
    run = examples.suite(1, 1, text=text)
    run.results.append(examples.filled_with(f"x{text}").model_copy(update={"traceback": "\udcff"}))
    run.errors.append(Problem(case=text, cause=text, remedy=text, exit_code=2))
    xml = junit.render(run)
    assert len(ElementTree.fromstring(xml.encode()).findall(".//testcase")) == 9
    assert examples.TOKEN not in xml
