"""The Action's steps on the local backend. Stand-ins take the place of pip and Docker."""

import json
import signal
import subprocess

import psutil
import pytest

from tests.action.runner import ROOT, load_workflow, program
from tests.github.server import USER_TOKEN, GitHubServer
from tests.support.cli import wait_until
from tests.support.site import serving
from tests.support.toy import BUG, BUILD, GOOD
from tvmbisect.spec.load import Overrides, load_spec
from tvmbisect.util.units import parse_size

ISSUE = "example/tvm#7"


def result(runner):
    *_, artifact = runner.artifacts.values()
    assert (artifact / "report.md").exists()
    [only] = json.loads((artifact / "result.json").read_text())["results"]
    return only


def cached(runner, kind):
    *_, newest = (path for key, path in runner.caches.items() if key.startswith(kind))
    return {path.name for path in newest.glob("v1/*")}


def test_a_search_gets_further_each_night_though_its_builds_are_dropped(runner, toy):
    commits = toy.history((1, GOOD), (2, BUG))
    case, codes = str(toy.case(commits[0], commits[-1])), []
    while codes[-1:] != ["0"] and len(codes) < 30:
        done = runner.job(case=case, budget="0.001s")
        assert not done["failed"], done["log"]
        codes.append(done["steps.tvmbisect.outputs.exit-code"])
        runner.caches = {k: v for k, v in runner.caches.items() if "journals" in k}
    assert (codes[0], result(runner)["culprit"]) == ("75", commits[1])
    *_, artifact = runner.artifacts.values()
    assert done["steps.junit.outputs.path"].endswith("/run/junit.xml")
    assert f"Broken by {commits[1][:10]}" in (artifact / "junit.xml").read_text()


def test_each_folder_goes_to_its_own_cache_and_comes_back(runner, toy):
    small = {"journals", "logs", "resolved", "repairs", "fresh", "files"}
    names = " ".join([*small, "builds", "ccache", "slots", "downloads", "test-data"])
    fill = f'for n in {names}; do mkdir -p "$TVMBISECT_CACHE_DIR/v1/$n/inner"; done'
    program(toy, "tvmbisect", fill)
    runner.job(case="case.yaml")
    program(toy, "tvmbisect", "true")
    assert not runner.job(case="case.yaml")["failed"]
    assert cached(runner, "tvmbisect-journals") == small
    assert cached(runner, "tvmbisect-work") == {"builds", "ccache"}


def test_without_toolchains_the_base_image_alone_is_saved_once(runner, toy):
    program(toy, "tvmbisect", "true")
    program(toy, "docker", 'case $1 in load) cat ;; save) echo "$@" ;; *) echo an-image ;; esac')
    runner.job(case="case.yaml", base_image="base")
    logs = [runner.job(case="case.yaml", base_image="base", cache_toolchains="false") for _ in "12"]
    assert [done["log"] for done in logs] == ["", "save base\n"]
    assert sum(key.startswith("tvmbisect-base/") for key in runner.caches) == 1


@pytest.mark.parametrize(
    ("code", "wrote_results", "fails"),
    [(1, True, False), (75, True, False), (1, False, True), (3, True, True), (70, True, True)],
)
def test_which_exit_codes_fail_the_job(runner, toy, code, wrote_results, fails):
    write = 'mkdir "$4"; touch "$4/result.json"; ' * wrote_results
    program(toy, "tvmbisect", f"{write}exit {code}")
    done = runner.job(case="case.yaml")
    assert (done["failed"], done["steps.tvmbisect.outputs.exit-code"]) == (fails, str(code))


def test_the_users_flags_come_last_and_the_case_is_never_one(runner, toy):
    program(toy, "tvmbisect", 'printf "%s\\n" "$@"')
    words = runner.job(case="-a b.yaml", args="--match *\n--post")["log"].splitlines()
    assert words[:3] + words[4:] == ["run", "./-a b.yaml", "--out", "--match", "*", "--post"]


@pytest.mark.parametrize("args", ["--post", f"--post {ISSUE}"])
def test_run_posts(runner, toy, args):
    commits = toy.history((1, GOOD), (1, BUG))
    case = toy.case(*commits, post_to=ISSUE)
    with GitHubServer() as github:
        github.open_issue(ISSUE)
        runner.env |= {"GITHUB_API_URL": github.url, "no_proxy": "127.0.0.1"}
        done = runner.job(case=str(case), args=args, token=USER_TOKEN)
    assert not done["failed"], done["log"]
    [comment] = github.bodies(ISSUE)
    assert commits[1] in comment


def interrupt(process):
    process.send_signal(signal.SIGINT)


def kill_tree(process):
    step = psutil.Process(process.pid)
    for each in [step, *step.children(recursive=True)]:
        each.kill()


@pytest.mark.parametrize(("stop", "code"), [(interrupt, "130"), (kill_tree, None)])
def test_a_cancelled_job_keeps_its_report_and_its_journals(runner, toy, stop, code):
    commits = toy.history((2, GOOD), (2, BUG))
    stuck = toy.folder / "stuck"
    hang = f'[ "$(wc -l < "$LEDGER")" != 3 ] || {{ touch {stuck}; exec sleep 60; }}'
    toy.configure(build=f"{BUILD}{hang}\n")

    def cancel(process):
        wait_until(stuck.exists, process)
        stop(process)

    runner.cancel = cancel
    done = runner.job(case=str(toy.case(commits[0], commits[-1])))
    assert done.get("steps.tvmbisect.outputs.exit-code") == code
    assert result(runner)["status"] == "incomplete"
    assert "journals" in cached(runner, "tvmbisect-journals")


def watch_jobs(tmp_path):
    jobs = load_workflow("bisect.yml")["jobs"]
    [listing] = [step["run"] for step in jobs["list"]["steps"] if step.get("id") == "list"]
    script = f"GITHUB_OUTPUT={tmp_path}/listed\n{listing}"
    subprocess.run(["bash", "-ec", script], cwd=ROOT, check=True)
    return json.loads((tmp_path / "listed").read_text().partition("watch=")[2])


def test_downstream_cases_are_watched_nightly_on_pre_releases_and_on_main(tmp_path):
    jobs = watch_jobs(tmp_path)
    assert len({job["name"] for job in jobs}) == len(jobs)
    assert "cases/watched/tvm_deconv_nwc.yaml" in [job["case"] for job in jobs if not job["args"]]
    for package in ("tvm", "tilelang", "xgrammar"):
        case = f"cases/downstream/with_{package}.yaml"
        assert [job["args"] for job in jobs if job["case"] == case] == [
            "--branch latest-pre",
            "--repo https://github.com/apache/tvm-ffi",
        ]


def test_the_nightly_matrix_fits_the_cache(tmp_path):
    jobs = load_workflow("bisect.yml")["jobs"]
    [share] = [step["run"] for step in jobs["list"]["steps"] if step.get("id") == "share"]
    script = f"GITHUB_OUTPUT={tmp_path}/output\n{share}"
    subprocess.run(["bash", "-ec", script], cwd=ROOT, check=True)
    limit = parse_size((tmp_path / "output").read_text().removeprefix("cache-limit="))
    for job in ("run", "watch"):
        given = jobs[job]["steps"][-1]["with"]
        assert given["cache-limit"] == "${{ needs.list.outputs.cache-limit }}"
        assert given["cache-toolchains"] is False
    repos = [load_spec(path, Overrides()).repo for path in ROOT.glob("cases/**/*.yaml")]
    repos += [job["args"] for job in watch_jobs(tmp_path) if job["args"].startswith("--repo")]
    compiling = sum(not repo.startswith("pypi:") for repo in repos)
    base_image, journals = parse_size("50M"), parse_size("20M")  # the allowances in docs/service.md
    assert 2 * compiling * 2 * limit + len(repos) * (base_image + 2 * journals) < 10e9


def test_the_nightly_prebuild_extends_a_store_on_a_branch_and_publishes_it(runner, toy):
    subprocess.run(["git", "init", "-q", "--bare", toy.folder / "github/me/store"], check=True)
    runner.env |= {"GITHUB_SERVER_URL": str(toy.folder / "github"), "GITHUB_REPOSITORY": "me/store"}
    workflow = load_workflow("prebuild.yml")
    given = workflow["jobs"]["prebuild"]["steps"][-1]["with"]
    case = toy.write("prebuild.yaml", (ROOT / given["case"]).read_text())
    commits = []
    for core in (GOOD, BUG):
        commits += toy.history((2, core))
        done = runner.job(
            case=str(case),
            command=given["command"],
            args=f"--good {commits[0]}",
            state_branch=given["state-branch"],
        )
        assert not done["failed"], done["log"]
        runner.caches.clear()
    clone = ["git", "clone", "-qb", given["state-branch"], "github/me/store", "site"]
    subprocess.run(clone, cwd=toy.folder, check=True)
    assert toy.bisect(commits[0], commits[-1], "--store", "site").culprit == commits[2]
    assert toy.builds == 4

    with serving(toy.folder / "pages") as pages:
        runner.pages = pages
        summary = runner.workflow("prebuild.yml", only="publish")["publish"]["summary"]
        flags = summary.split("`")[1].split()
        assert flags == ["--store", f"{pages.url}/"]
        outcome = toy.bisect(commits[0], commits[-1], *flags, "--cache-dir", "reader")
    assert (outcome.culprit, toy.builds) == (commits[2], 4)
