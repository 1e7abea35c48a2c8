from tests.report.examples import probe, suite
from tvmbisect.events import Progress
from tvmbisect.results.events import (
    Probed,
    SearchAdvanced,
    SearchBegan,
    SearchEnded,
    SearchWithdrawn,
    SuiteAdvanced,
)
from tvmbisect.results.folder import read_results, writing_to
from tvmbisect.results.result import Result


def test_searches_in_progress_at_once_keep_their_own_probes_and_notes(tmp_path):
    verdicts = {"a": "good", "withdrawn": "other", "b": "bug"}
    with writing_to(tmp_path) as journal:
        call = Progress((journal,))
        searches = {case: call.for_new_search() for case in verdicts}
        for case, search in searches.items():
            search.send(SearchBegan(Result(case=case)))
        for case, search in reversed(searches.items()):
            search.send(Probed("the same request", probe(1, verdicts[case]), {}))
            search.send(SearchAdvanced(Result(case=case, notes=["shared", f"about {case}"])))
        searches["withdrawn"].send(SearchWithdrawn())
    results = read_results(tmp_path).results
    assert [(one.case, one.notes, [p.verdict for p in one.probes]) for one in results] == [
        ("a", ["shared", "about a"], ["good"]),
        ("b", ["shared", "about b"], ["bug"]),
    ]


def test_the_journal_has_the_latest_suite_and_tests_that_joined_an_ended_search(tmp_path):
    [latest], other = suite().suites, suite(culprits=1, case_id="other").suites[0]
    with writing_to(tmp_path) as journal:
        call = Progress((journal,))
        call.send(SuiteAdvanced(latest.model_copy(update={"revisions": [], "last_passing": None})))
        first, second = call.for_new_search(), call.for_new_search()
        first.send(SearchBegan(result := Result(case="ops", tests=["a"])))
        first.send(SearchEnded(result))
        second.send(SearchBegan(Result(case="ops", tests=["b"])))
        second.send(SuiteAdvanced(latest))
        second.send(SearchWithdrawn())
        first.send(SearchAdvanced(Result(case="ops", tests=["a", "b"])))
        call.send(SuiteAdvanced(other))
    run = read_results(tmp_path)
    assert ([one.tests for one in run.results], run.suites) == ([["a", "b"]], [latest, other])


def write_cures(folder, *diffs, inputs=()):
    with writing_to(folder) as journal:
        return [journal.write_for_user("cure.patch", diff, inputs) for diff in diffs]


def test_each_search_has_its_own_cure_and_a_later_run_replaces_them(tmp_path):
    for diffs in ([b"one\r\n\xff", b"two"], [b"one\r\n\xff", b"three"], [b"four", b"five"]):
        names = write_cures(tmp_path, *diffs)
        assert names == ["cure.patch", "cure.2.patch"]
        assert [(tmp_path / name).read_bytes() for name in names] == diffs


def test_a_cure_replaces_no_file_that_the_user_wrote_edited_or_uses(tmp_path):
    (tmp_path / "cure.patch").write_text("the user's")
    assert write_cures(tmp_path, b"one", b"two") == ["cure.2.patch", "cure.3.patch"]
    (tmp_path / "cure.2.patch").write_text("edited")
    assert write_cures(tmp_path, b"three", inputs=[tmp_path / "cure.3.patch"]) == ["cure.4.patch"]
    kept = [(tmp_path / f"cure{number}.patch").read_text() for number in ("", ".2", ".3")]
    assert kept == ["the user's", "edited", "two"]
