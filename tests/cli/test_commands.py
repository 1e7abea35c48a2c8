import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.github.server import GitHubServer
from tests.support.terminal import Terminal
from tests.support.toy import BUG, GOOD, OTHER, REPRO, Toy
from tvmbisect import __version__
from tvmbisect.spec.load import load_config
from tvmbisect.util import shipped

CASES = Path(__file__).parents[2] / "cases"


@pytest.mark.parametrize(
    ("keys", "flags", "said"),
    [
        ({"good": "mian"}, [], ["case.yaml:2: unknown revision 'mian'", "Did you mean 'main'?"]),
        ({"good": "main"}, [], ["case.yaml:2: good and bad are both"]),
        ({"fixed": "main~1"}, [], ["fixed is older than bad"]),
        ({"features": ["cuda"]}, [], ["recipe toy has no feature 'cuda'"]),
        ({"patches": ["bisect.yaml"]}, [], ["bisect.yaml is not a patch"]),
        ({"test": "gone.py"}, [], ["no file named gone.py"]),
        ({"timout": "1s"}, [], ["case.yaml:4: unknown key 'timout'", "Did you mean 'timeout'?"]),
        ({}, ["--good=--upload-pack=x"], ["--good:", "looks like an option"]),
        ({}, ["--repo", "nowhere"], ["does not appear to be a git repository"]),
        ({}, ["--pip", "onnx", "--pip", "a b"], ["--pip: 'a b' is not a requirement"]),
        ({}, ["--features", "cuda"], ["no feature 'cuda'"]),
        ({}, ["--budget", "soon"], ["--budget: 'soon' is not a duration"]),
        ({}, ["--post", "7301"], ["--post:", "OWNER/REPO#NUMBER"]),
        ({}, ["--out", "bisect.yaml"], ["is not a folder"]),
    ],
)
def test_bad_input_is_exit_2_before_any_build(toy, commits, keys, flags, said):
    outcome = toy.cli("run", toy.case(**{"good": commits[0], "bad": "main"} | keys), *flags)
    assert (outcome.code, toy.builds) == (2, 0)
    assert all(text in outcome.stderr for text in said), outcome.stderr


def test_a_script_needs_no_yaml_even_in_an_awkward_folder(tmp_path):
    (folder := tmp_path / "mes bogues à l'été").mkdir()
    toy = Toy(folder)
    toy.configure(build='cp src/*.py "$BUILD"')
    commits = toy.history((2, GOOD), (2, BUG))
    outcome = toy.cli.run(toy.write("mon repro.py", REPRO), "--good", "main~3", "--bad", "main")
    assert outcome.culprit == commits[2]
    again = f"{outcome.result['command']} --json"
    repeated = subprocess.check_output(again, shell=True, cwd=folder, env=toy.cli.env)
    assert json.loads(repeated)["results"][0]["culprit"] == commits[2]


def test_a_folder_runs_every_case_on_shared_builds_and_ends_with_a_table(toy, commits):
    toy.case(commits[0], commits[3], name="a_found")
    toy.case(commits[2], commits[3], name="b_backwards", repro=f"{REPRO}# b")
    assert toy.cli("run", ".").code == 1
    builds = toy.builds
    toy.write("a_broken.yaml", "bad: [")
    toy.case(commits[0], commits[3], name="c_found", repro=f"{REPRO}# c")
    outcome = toy.cli("run", ".")
    assert (outcome.code, toy.builds) == (2, builds)
    rows = [line.split() for line in outcome.stdout.splitlines()]
    assert ["c_found", "break", "found", commits[2][:10]] in rows
    assert ["b_backwards", "break", "bad_endpoints"] in rows
    assert ["a_broken", "error"] in rows


def test_the_users_checkout_is_never_changed_even_from_a_git_hook(toy, commits):
    toy.repo.git("checkout", "-qf", "main")
    (toy.repo.path / "src/core.py").write_text("uncommitted")

    def snapshot():
        return {path: path.read_bytes() for path in toy.repo.path.rglob("*") if path.is_file()}

    before = snapshot()
    git_dir = toy.repo.path / ".git"
    hook = {
        "GIT_DIR": str(git_dir),
        "GIT_INDEX_FILE": f"{git_dir}/index",
        "GIT_WORK_TREE": str(toy.repo),
    }
    assert toy.cli.run(toy.case(commits[0], "HEAD"), env=hook).culprit == commits[2]
    assert snapshot() == before


def test_a_config_without_recipes_is_laid_over_the_shipped_one(toy, commits):
    toy.write("bisect.yaml", "repo: repo\ndocker: {memory: 16G}")
    config = load_config(toy.folder / "bisect.yaml")
    assert (config.repo, config.docker.memory) == (str(toy.repo), 16 * 1024**3)
    assert config.recipes == load_config(shipped.CONFIG).recipes


def test_a_copy_of_the_shipped_config_means_the_same(toy):
    copy = toy.write("copy.yaml", shipped.CONFIG.read_text())
    assert load_config(copy) == load_config(shipped.CONFIG)


def test_check_gives_each_verdict(toy):
    commits = toy.history((1, GOOD), (1, OTHER), (2, BUG))
    case = toy.case(commits[0], commits[3])
    outcomes = [toy.cli("check", case, "--at", commit, "--json") for commit in commits[:3]]
    assert [(o.code, o.json["verdict"]) for o in outcomes] == [
        (0, "good"),
        (1, "other"),
        (1, "bug"),
    ]


def test_scan_maps_a_bug_that_came_and_went_and_a_tip_that_fails_anew(toy):
    commits = toy.history((9, GOOD), (7, BUG), (10, GOOD), (4, OTHER))
    case = toy.case(commits[0], commits[-1], match="255 vs. 256")
    stretches = toy.cli("scan", case, "--points", "5", "--json").json["stretches"]
    starts = [(commits.index(stretch["first"]), stretch["verdict"]) for stretch in stretches]
    assert starts == [(0, "good"), (9, "bug"), (16, "good"), (26, "other")]


def test_plan_builds_nothing_and_knows_what_is_cached(toy, commits):
    tip = toy.repo.commits([{"README": str(n)} for n in range(6)])[-1]
    case = toy.case(commits[0], tip)
    [cold] = toy.cli("plan", case, "--json").json["plans"]
    assert (cold["commits"], cold["distinct_builds"], cold["stored_builds"], toy.builds) == (
        9,
        4,
        0,
        0,
    )
    assert cold["expected_builds"] == 4
    toy.cli.run(case)
    assert toy.builds == 5  # the last is the cure, which is no revision of the range
    assert "cached    4 builds" in toy.cli("plan", case).stdout


def test_the_shipped_cases_are_valid(toy):
    outcome = toy.cli(
        "validate", CASES, *(CASES / name for name in ("watched", "passes", "downstream"))
    )
    assert (outcome.code, outcome.stdout.count(": ok")) == (0, len(list(CASES.rglob("*.yaml"))))


def test_posting_twice_keeps_one_comment_and_a_failed_post_loses_nothing(toy, commits):
    with GitHubServer() as github:
        github.open_issue("me/watch#3")
        case = toy.case(commits[0], commits[3])
        tokenless = {"GITHUB_API_URL": github.url}
        failed = toy.cli.run(case, "--post", "me/watch#3", "--out", "out", env=tokenless)
        assert (failed.code, failed.result["culprit"]) == (3, commits[2])
        assert "GITHUB_TOKEN" in failed.stderr
        assert commits[2] in toy.cli("post", "out", "--dry-run", env=github.environment).stdout
        assert github.bodies("me/watch#3") == []
        assert toy.cli("post", "out", "--to", "me/watch#3", env=github.environment).code == 0
        assert toy.cli.run(case, "--post", "me/watch#3", env=github.environment).code == 0
        [body] = github.bodies("me/watch#3")
    assert f"git bisect bad {commits[2]}" in body


def test_a_token_that_cannot_post_is_found_before_the_first_build(toy, commits):
    with GitHubServer() as github:
        case = toy.case(commits[0], commits[3], post_to="me/watch#3")
        refused = toy.cli.run(case, "--post", env=github.environment)
        assert (refused.code, toy.builds) == (3, 0)
        assert "cannot post to me/watch#3" in refused.stderr
        github.open_issue("me/watch#3")
        assert toy.cli("run", case, "--post", env=github.environment).code == 0
        assert commits[2] in github.bodies("me/watch#3")[0]


def test_an_unforeseen_crash_is_not_exit_1(toy):
    crashing = "import tvmbisect, tvmbisect.cli; tvmbisect.bisect = None; tvmbisect.cli.app()"
    command = [sys.executable, "-c", crashing, "run", "case.yaml"]
    done = subprocess.run(command, cwd=toy.folder, capture_output=True, text=True)
    assert done.returncode == 70
    assert "a bug in tvmbisect" in done.stderr


def test_a_commit_title_stays_text_on_the_terminal(toy):
    old = toy.history((1, GOOD))[0]
    new = toy.repo.commit({"src/core.py": BUG}, "[bold]x\x1b[2J ##[error] ::error::y")
    outcome = toy.cli("run", toy.case(old, new))
    assert "[bold]x" in outcome.stdout
    assert not any(text in outcome.stdout + outcome.stderr for text in ("\x1b", "##[error]"))


@pytest.mark.parametrize("no_color", ["", "1"])
def test_progress_is_live_on_a_terminal(toy, commits, no_color):
    case = toy.case(commits[0], commits[3])
    terminal = Terminal(toy.cli, "run", case, env={"NO_COLOR": no_color})
    screen = terminal.read()
    assert terminal.wait() == 0
    assert "\x1b[2K" in screen  # a line is redrawn
    assert ("\x1b[32m" in screen) != bool(no_color)


def test_doctor_gives_a_remedy_for_each_problem(toy, index, closed_port):
    index.wheel("pip", "1", 1, {})
    toy.history((1, GOOD))
    toy.configure({"index": index.url, "channel": f"http://127.0.0.1:{closed_port}/channel"})
    with GitHubServer() as github:
        outcome = toy.cli(
            "doctor",
            "--post=me/gone#1",
            env=github.environment | {"DOCKER_HOST": f"unix://{toy.folder}/no.sock"},
        )
    states = {
        line.split()[1]: line.split()[0] for line in outcome.stdout.splitlines() if line[0] != " "
    }
    expected = {"engine": "absent", "index": "ok", "conda": "FAILED", "repo": "ok", "token": "ok"}
    assert (outcome.code, states) == (3, states | expected)
    assert {"disk", "gpu"} <= states.keys()
    assert states["post"] == "FAILED"
    assert "HTTPS_PROXY" in outcome.stdout


def test_new_drafts_a_case_that_runs(toy, commits):
    report = f"It worked at commit {commits[0]}.\nNow it fails on commit {commits[3]}:\n"
    report += f"```python\n{REPRO}```\n"
    assert toy.cli("new", "drafted", "--from", toy.write("report.md", report)).code == 0
    assert toy.cli.run("drafted.yaml").culprit == commits[2]


def test_starting_up_imports_nothing_heavy():
    code = "import sys, tvmbisect.cli; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"docker", "git", "httpx", "jinja2", "numpy", "pydantic", "rattler", "yaml"}


def test_help_version_completion_and_schema(toy):
    assert toy.cli("--version").stdout == f"tvmbisect {__version__}\n"
    assert "tvmbisect run cases/yolo_vta.yaml" in toy.cli("run", "--help").stdout
    completing = {
        "_TVMBISECT_COMPLETE": "complete_bash",
        "COMP_WORDS": "tvmbisect sc",
        "COMP_CWORD": "1",
    }
    assert toy.cli(env=completing).stdout.split() == ["scan", "schema"]
    assert toy.cli("schema", "case").json["required"] == ["bad"]
    assert "recipes" in toy.cli("schema", "config").json["properties"]
