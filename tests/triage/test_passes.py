"""Passes over a tracker: state, budget, posting and bad input."""

import gc
import json
import tracemalloc

import pytest

import tvmbisect
from tests.github.server import GitHubServer
from tests.support.cluster import dask_cluster
from tests.triage.inbox import LAYOUT, PASSES, SHAPES, calling, report, statuses
from tvmbisect.workflows import triage_report

STATE = "--state=state"


@pytest.fixture
def history(inbox):
    inbox.commit("v0.1", old=SHAPES, always=LAYOUT)
    return inbox.commit("v0.2", old=PASSES)


@pytest.fixture
def github(inbox):
    with GitHubServer() as server:
        inbox.toy.cli.env |= server.environment | {"no_proxy": "127.0.0.1"}
        yield server


def test_a_pass_does_only_what_is_new(inbox, history):
    inbox.add("1", calling("old"))
    inbox.add("2", calling("always"))
    first, runs = inbox.answers(STATE), inbox.runs
    # Another machine has the state, but neither the cache nor the last page.
    inbox.toy.cli.env["TVMBISECT_CACHE_DIR"] = str(inbox.toy.folder / "other cache")
    inbox.out = inbox.toy.folder / "other out"
    assert (inbox.answers(STATE), inbox.runs) == (first, runs)
    assert (inbox.out / "reports/1/report.html").is_file()

    tip = inbox.commit()
    moved = inbox.answers(STATE)
    assert (statuses(moved), inbox.runs) == (statuses(first), runs + 2)
    assert moved["1"]["outcomes"][-1]["revision"] == tip

    fix = inbox.commit(always=PASSES)
    inbox.add("1", "")
    assert statuses(inbox.answers(STATE)) == {"1": ("no_repro", None), "2": ("fixed", fix)}


def test_passes_that_run_out_of_time_add_up(inbox, history):
    inbox.add("1", calling("old"))
    inbox.add("2", calling("always"))
    first = inbox.triage(STATE, "--budget=0.001s")
    assert (first.code, list(first.json["unfinished"])) == (75, ["1", "2"])
    assert (inbox.out / "index.html").is_file()
    for _ in range(60):
        if (last := inbox.triage(STATE, "--budget=0.001s")).code != 75:
            break
    assert [one["status"] for one in last.json["reports"]] == ["fixed", "still_fails"]

    inbox.commit()
    stale = inbox.triage(STATE, "--budget=0.001s").json
    assert (len(stale["reports"]), list(stale["unfinished"])) == (2, ["2"])


def test_one_bad_report_stops_no_other(inbox, history, monkeypatch):
    read = triage_report.read_report
    monkeypatch.setattr(triage_report, "read_report", lambda t: 1 / 0 if "odd" in t else read(t))
    monkeypatch.chdir(inbox.toy.folder)
    inbox.add("1", calling("old"), title="odd")
    (inbox.folder / "2.md").write_bytes(b"caf\xe9 au lait")
    inbox.add("3", "import tvm\nraise OSError('No space left on device')\n")
    inbox.add("4", calling("old"))
    done = tvmbisect.triage(inbox.folder, **inbox.toy.machine)
    assert [(one.report, one.status) for one in done.reports] == [
        ("2", "cannot_run"),
        ("4", "fixed"),
    ]
    assert "not valid UTF-8" in done.reports[0].reason
    assert (list(done.unfinished), done.exit_code) == (["1", "3"], 70)


def test_a_tracker_is_read_page_by_page_and_told_only_of_changes(inbox, history, github):
    label = ["needs-triage"]
    link = github.attach("input.txt", b"always")
    attached = "import tvm\ngetattr(tvm, open('input.txt').read())()\n"
    github.open_issue("example/tvm#1", body=report(calling("old")), labels=label)
    github.open_issue("example/tvm#2", body=report(attached, actual=link), labels=label)
    github.open_issue("example/tvm#3", body=report(calling("old", "y")), labels=label, closed=True)
    github.open_issue("example/tvm#4", body=report(calling("always")))
    github.page_size = 1
    github.limit_rate(requests=2, seconds=1)

    def one_pass(*flags):
        answers = inbox.answers("--label=needs-triage", "--post", *flags, source="example/tvm")
        return answers, [len(github.bodies(f"example/tvm#{n}")) for n in (1, 2, 3, 4)]

    answers, comments = one_pass(STATE)
    assert [one["status"] for one in answers.values()] == ["fixed", "still_fails", "fixed"]
    assert answers["example/tvm#3"]["duplicate_of"] == "example/tvm#1"
    assert (comments, github.times_limited > 0) == ([1, 1, 0, 0], True)

    github.limit_rate(requests=1000, seconds=1)
    runs, writes = inbox.runs, github.writes
    assert (one_pass(STATE), inbox.runs, github.writes) == ((answers, comments), runs, writes)
    assert one_pass()[1] == comments  # the state is lost

    culprit = inbox.commit(old=SHAPES)
    answers, comments = one_pass(STATE)
    assert comments == [2, 1, 0, 0]
    assert culprit[:10] in github.bodies("example/tvm#1")[-1]
    assert github.writes == writes + 1
    assert github.issues["example/tvm#1"]["state"] == "open"


def test_one_issue_is_a_source_and_is_not_written_to_without_post(inbox, history, github):
    github.open_issue("example/tvm#1", body=report(calling("old")))
    answers = inbox.answers("example/tvm#1", source="example/tvm#1")
    assert (statuses(answers), github.writes) == ({"example/tvm#1": ("fixed", history)}, 0)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["no/such/folder"], "does not exist"),
        (["example/tvm"], "needs --label"),
        (["inbox", "--label=bug"], "Give OWNER/REPO"),
        (["inbox", "--at=v9"], "--at"),
        (["inbox", "--state=mine"], "already has reports"),
        (["repo"], "has no reports"),
    ],
)
def test_bad_input_is_named(inbox, history, arguments, said):
    inbox.add("1", calling("old"))
    (mine := inbox.toy.folder / "mine/reports/1").mkdir(parents=True)
    outcome = inbox.triage(*arguments[1:], source=arguments[0])
    assert (outcome.code, inbox.runs, mine.is_dir()) == (2, 0, True)
    assert said in outcome.stderr


def test_state_from_a_newer_release_is_left_alone(inbox, history):
    inbox.add("1", "")
    inbox.answers(STATE)
    (file := inbox.toy.folder / "state/reports/1/state.json").write_text('{"format": 2}')
    assert "Upgrade" in inbox.triage(STATE).stderr
    assert json.loads(file.read_text()) == {"format": 2}


@pytest.mark.real
def test_the_runs_go_to_a_cluster(inbox, history):
    inbox.add("1", calling("old"))
    with dask_cluster(2, inbox.toy.folder, inbox.toy.cli.env) as (address, _):
        assert statuses(inbox.answers(f"--cluster={address}")) == {"1": ("fixed", history)}
    assert not list(inbox.toy.cli.cache.glob("v1/slots/*/stage"))


def _comments_after_a_pass(inbox, github, *flags):
    inbox.triage(STATE, "--label=bug", "--post", *flags, source="example/tvm")
    return [len(github.bodies(name)) for name in github.issues]


def test_a_closed_bug_that_comes_back_gets_a_comment_again(inbox, github):
    inbox.commit("v0.1", work=PASSES)
    inbox.commit(work=SHAPES)
    github.open_issue("example/tvm#1", body=report(calling("work")), labels=["bug"])
    assert _comments_after_a_pass(inbox, github) == [1]
    fix = inbox.commit(work=PASSES)  # no release ever has the bug
    github.issues["example/tvm#1"]["state"] = "closed"
    assert _comments_after_a_pass(inbox, github) == [2]
    assert f"Fixed by {fix[:10]}" in github.bodies("example/tvm#1")[-1]
    again = inbox.commit(work=SHAPES)
    assert _comments_after_a_pass(inbox, github) == [3]
    assert again[:10] in github.bodies("example/tvm#1")[-1]


def test_a_crash_that_became_an_error_is_not_said_to_be_back(inbox, history, github):
    body = report(calling("always"), actual="A segfault.")
    github.open_issue("example/tvm#1", body=body, labels=["bug"], closed=True)
    assert _comments_after_a_pass(inbox, github) == [0]
    assert "Closed, but" not in (inbox.out / "index.html").read_text()


def test_a_status_from_an_older_tip_is_not_posted(inbox, history, github):
    github.open_issue("example/tvm#1", body=report(calling("always")), labels=["bug"])
    inbox.answers(STATE, source="example/tvm#1")
    inbox.toy.repo.commit({"src/core.py": "def ("})
    assert _comments_after_a_pass(inbox, github) == [0]


def test_another_limit_on_memory_is_a_reason_to_run_again(inbox, history):
    inbox.add("1", calling("always"))
    state = inbox.toy.folder / "state/reports/1/state.json"
    inbox.answers(STATE)
    before = json.loads(state.read_text())["time"]
    inbox.toy.configure({"docker": {"memory": "3G"}})
    inbox.answers(STATE)
    assert json.loads(state.read_text())["time"] > before


@pytest.mark.parametrize("summary", ["", '{"format": 1, "reports": []}'])
def test_a_folder_of_reports_is_not_taken_for_our_own(inbox, history, summary):
    (inbox.toy.folder / "mine/reports/1").mkdir(parents=True)
    inbox.toy.write("mine/triage.json", summary)  # as `--json > triage.json` leaves it
    inbox.toy.write("mine/reports/1.md", report(calling("old")))
    model = inbox.toy.write("mine/reports/1/model.bin", "weights")
    outcome = inbox.triage("--state=mine", source="mine/reports")
    assert (outcome.code, model.exists()) == (2, True)


def test_no_output_stays_in_memory_after_its_report(inbox, history, monkeypatch):
    monkeypatch.chdir(inbox.toy.folder)
    for name in "123":
        inbox.add(name, f"print({name!r} * 300_001)\n{calling('always')}")
    held = []

    def count_outputs(event):
        if isinstance(event, tvmbisect.Remarked) and " of 3)" in event.text:
            gc.collect()
            held.append(sum(one.size > 300_000 for one in tracemalloc.take_snapshot().traces))

    tracemalloc.start()
    try:
        tvmbisect.triage(inbox.folder, on_event=count_outputs, **inbox.toy.machine)
    finally:
        tracemalloc.stop()
    assert held == [held[0]] * 3
