from tests.report.examples import probe
from tvmbisect.events import Progress
from tvmbisect.results.events import Probed, SearchAdvanced, SearchBegan, SearchWithdrawn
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
