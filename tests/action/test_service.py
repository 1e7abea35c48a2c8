"""The workflows `triage` and `commands`. Most tests use a stand-in for `tvmbisect triage`."""

import os
import re
import sys

import httpx
import pytest

from tests.action.runner import ROOT, load_workflow, program
from tests.github.server import APP_TOKEN, READ_ONLY_TOKEN, GitHubServer
from tests.support.commented import ISSUE, REPOSITORY, write_event, write_triage
from tests.support.site import serving
from tests.support.toy import BUG, GOOD, REPRO
from tests.triage.inbox import report
from tvmbisect.util.units import parse_duration

WORKFLOWS = {"triage.yml": "triage", "commands.yml": "run"}
"""Each with its job that runs the reports' scripts."""
TRIAGE = """\
[ "$1" = triage ] || exec {python} -m tvmbisect "$@"
echo "$* with $GITHUB_TOKEN in $TVMBISECT_BACKEND for $TVMBISECT_BUDGET" >>{folder}/calls
while [ $# -gt 0 ]; do
  case $1 in
  --out) [ {code} = 3 ] || {{ mkdir -p "$2" && cp -r {folder}/prepared/. "$2"; }} ;;
  --state) mkdir -p "$2" && echo pass >>"$2/passes" && cp "$2/passes" {folder} ;;
  esac
  shift
done
exit {code}
"""


def triage_exits(toy, code):
    program(toy, "tvmbisect", TRIAGE.format(python=sys.executable, folder=toy.folder, code=code))


def calls(toy):
    return (toy.folder / "calls").read_text().splitlines()


@pytest.fixture
def github(toy, runner):
    folder = write_triage(toy.folder / "prepared", "fixed")
    (folder / "attached.html").write_text("<script></script>")
    triage_exits(toy, 0)
    with GitHubServer() as server, serving(toy.folder / "pages") as runner.pages:
        server.open_issue(ISSUE)
        server.permissions |= {"maintainer": "write", "stranger": "read"}
        runner.env |= {
            "GITHUB_API_URL": server.url,
            "GITHUB_SERVER_URL": "https://github.com",
            "GITHUB_REPOSITORY": REPOSITORY,
            "GITHUB_RUN_ID": "9",
            "no_proxy": "127.0.0.1",
        }
        yield server


def comment(runner, body, context=None, **event):
    runner.env["GITHUB_EVENT_PATH"] = write_event(runner.folder, body, **event)
    done = runner.workflow("commands.yml", {"github.repository": REPOSITORY, **(context or {})})
    return {name: "failed" if job["failed"] else "passed" for name, job in done.items()}


@pytest.mark.usefixtures("github")
def test_each_night_goes_on_from_the_last_and_publishes_what_it_has(runner, toy):
    for code in (3, 75):
        assert not runner.pages.folder.exists()
        triage_exits(toy, code)
        runner.workflow("triage.yml")
    assert (toy.folder / "passes").read_text() == "pass\n" * 2
    flags = "--label needs-triage --repo https://github.com/apache/tvm"
    expected = rf"triage apache/tvm --out \S+ --state \S+ {flags} with {READ_ONLY_TOKEN} in docker"
    assert re.fullmatch(f"{expected} for 5h", calls(toy)[-1])
    with httpx.Client(base_url=runner.pages.url, trust_env=False) as site:
        assert "Close these" in site.get("/index.html").text
        assert "Fixed by 0.26.0" in site.get("/reports/7/index.html").text
        assert site.get("/reports/7/attached.html").status_code == 404


@pytest.mark.usefixtures("github")
def test_the_page_does_not_replace_a_published_store(runner):
    done = runner.workflow("triage.yml", {"vars.TVMBISECT_PREBUILD_FROM": "v0.25.0"})
    assert (list(done), runner.pages.folder.exists()) == (["triage"], False)
    assert (runner.artifacts[1, "tvmbisect-triage-1"] / "index.html").exists()


def test_a_maintainers_command_is_answered_and_only_the_answer_can_write(runner, toy, github):
    text = f"/bisect\n$(touch {toy.folder}/ran) `touch {toy.folder}/ran`"
    assert comment(runner, text) == dict.fromkeys(["authorise", "run", "answer"], "passed")
    [call], [answer] = calls(toy), github.bodies(ISSUE)
    assert re.fullmatch(rf"triage {ISSUE} .* with {READ_ONLY_TOKEN} in docker for 5h", call)
    assert "Fixed by 0.26.0" in answer and f"{REPOSITORY}/actions/runs/9" in answer
    assert (github.tokens_seen[0], github.tokens_seen[-1]) == (READ_ONLY_TOKEN, APP_TOKEN)
    assert not (toy.folder / "ran").exists() and runner.caches == {}


def test_try_goes_on_after_triage(runner, github):
    comment(runner, "/try #3")
    assert "the bug is fixed already" in github.bodies(ISSUE)[0]


def test_a_strangers_command_starts_nothing(runner, github):
    assert comment(runner, "/bisect", login="stranger") == {"authorise": "passed"}
    assert github.writes == 0


def test_a_malformed_command_gets_the_usage_and_no_run(runner, github):
    assert comment(runner, "/try it") == {"authorise": "passed", "answer": "passed"}
    assert "Write `/bisect`" in github.bodies(ISSUE)[0]


def test_a_run_that_failed_is_answered_too(runner, toy, github):
    triage_exits(toy, 3)
    assert comment(runner, "/explain") == {
        "authorise": "passed",
        "run": "failed",
        "answer": "passed",
    }
    assert "`/explain` has no answer: the run failed" in github.bodies(ISSUE)[0]


@pytest.mark.usefixtures("docker_engine")
def test_both_workflows_with_the_real_triage_in_docker(runner, toy, github):
    program(toy, "tvmbisect", f'exec {sys.executable} -m tvmbisect "$@"')
    _, culprit = toy.history((1, GOOD), (1, BUG))
    toy.repo.git("tag", "v0.1", f"{culprit}~1")
    [fix] = toy.repo.commits([{"src/core.py": GOOD}], branch="fix", parents=[culprit])
    toy.repo.git("update-ref", "refs/pull/3/head", fix)
    # The repository's address leads to the local one, so that nothing is asked of GitHub.
    local = f'[url "{toy.repo}"]\n\tinsteadOf = https://github.com/{REPOSITORY}\n'
    runner.env["GIT_CONFIG_GLOBAL"] = str(toy.write("gitconfig", local))
    runner.env["TVMBISECT_BUILD_NETWORK"] = os.environ.get("TVMBISECT_BUILD_NETWORK", "")
    base_image = os.environ.get("TVMBISECT_BASE_IMAGE", "")
    context = {"vars.TVMBISECT_REPO": str(toy.repo), "vars.TVMBISECT_BASE_IMAGE": base_image}
    for issue in (ISSUE, "apache/tvm#1"):
        github.open_issue(issue, body=report(REPRO), labels=["needs-triage"])

    nightly = runner.workflow("triage.yml", context)
    assert not nightly["triage"]["failed"], nightly["triage"]["log"]
    assert f"Broken by {culprit[:10]}" in (runner.pages.folder / "index.html").read_text()
    [folder] = (runner.pages.folder / "reports").iterdir()
    assert {path.name for path in folder.iterdir()} == {"index.html", "report.html", "logs"}
    assert github.writes == 0

    for command, said in (("/explain", "+    raise ValueError"), ("/try #3", "The patch fixes")):
        assert set(comment(runner, command, context).values()) == {"passed"}
        assert said in github.bodies(ISSUE)[-1]


@pytest.mark.parametrize("name", WORKFLOWS)
def test_no_credential_or_comment_is_within_a_scripts_reach(name):
    workflow = load_workflow(name)
    assert workflow["permissions"] == {}
    assert set(workflow["jobs"][WORKFLOWS[name]]["permissions"].values()) == {"read"}
    for step in (step for job in workflow["jobs"].values() for step in job["steps"]):
        assert "${{" not in step.get("run", "")
        if step.get("uses", "").startswith("actions/checkout"):
            assert step["with"]["persist-credentials"] is False
    text = (ROOT / ".github/workflows" / name).read_text()
    read = set(re.findall(r"\b(?:github\.event|secrets)\b[\w.]*", text))
    assert read <= {"github.event.issue.pull_request"}


def test_the_jobs_that_can_write_run_nothing_else():
    def steps(name, job):
        listed = load_workflow(name)["jobs"][job]["steps"]
        return [step.get("run") or step["uses"].partition("@")[0] for step in listed]

    assert steps("triage.yml", "publish") == ["actions/deploy-pages"]
    assert steps("commands.yml", "answer") == [
        *("actions/checkout", "pipx install .", "actions/download-artifact"),
        'tvmbisect step answer "$RUNNER_TEMP/run"',
    ]


def test_the_budgets_leave_time_to_save_the_results():
    nightly, run = (load_workflow(name)["jobs"][job] for name, job in WORKFLOWS.items())
    budgets = [step.get("env", {}).get("TVMBISECT_BUDGET", "") for step in run["steps"]]
    alone, first, second = map(parse_duration, re.findall(r"\d+h", " ".join(budgets)))
    longest = max(alone, first + second, parse_duration(nightly["steps"][1]["with"]["budget"]))
    assert nightly["timeout-minutes"] == run["timeout-minutes"] == 360 >= longest / 60 + 60
