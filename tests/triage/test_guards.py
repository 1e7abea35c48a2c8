"""A report is a stranger's. These tests play that stranger against sandboxes of their own."""

import socket

import pytest

from tests.triage.inbox import PASSES, SHAPES, calling, package, statuses

TOKEN = "a-test-token-that-no-script-may-see"


@pytest.fixture(params=["local", "docker"])
def backend(request, inbox):
    inbox.toy.repo.commit(
        {f"python/{path}": text for path, text in package("", {"work": PASSES}).items()}
        | {"src/core.py": ""}
    )
    inbox.toy.configure({"docker": {"memory": "256M"}})
    if request.param == "local":
        return ["--backend=local"]
    return request.getfixturevalue("docker_flags")


def _log(inbox, answer):
    return (inbox.out / answer["outcomes"][-1]["log"]).read_text()


def test_without_an_engine_it_refuses(inbox):
    inbox.commit(work=PASSES)
    inbox.add("1", calling("work"))
    no_engine = {"DOCKER_HOST": f"unix://{inbox.toy.folder}/none", "TVMBISECT_BACKEND": "auto"}
    outcome = inbox.triage(env=no_engine)
    assert (outcome.code, inbox.runs) == (3, 0)
    assert "--backend local" in outcome.stderr

    inbox.answers("--backend=local", env=no_engine)
    runs = inbox.runs
    assert inbox.toy.cli.run(inbox.out / "reports/1/case.yaml", env=no_engine).code == 3
    assert inbox.runs == runs


def test_a_script_gets_no_token_and_leaves_nothing_for_the_next(inbox, backend):
    leaves = "for folder in ('.', '~', tempfile.gettempdir()):\n    open(at(folder), 'w')\n"
    looks = (
        "print('found', [f for f in ('.', '~', tempfile.gettempdir()) if os.path.exists(at(f))])"
    )
    start = "import os, tempfile, tvm\nat = lambda f: os.path.expanduser(f + '/left')\n"
    inbox.add("1", f"{start}{leaves}print(dict(os.environ))\n")
    inbox.add("2", f"{start}{looks}\n")
    answers = inbox.answers(*backend, env={"GITHUB_TOKEN": TOKEN})
    assert "PYTHONPATH" in _log(inbox, answers["1"])
    assert "GITHUB_TOKEN" not in _log(inbox, answers["1"])
    assert "found []" in _log(inbox, answers["2"])


def test_a_script_cannot_change_tvm_for_the_next(inbox, backend):
    edits = (
        "import tvm\ntry:\n    open(tvm.__file__, 'a').write('1 / 0')\nexcept OSError:\n    pass\n"
    )
    inbox.add("1", edits)
    inbox.add("2", calling("work"))
    assert inbox.answers(*backend)["2"]["status"] == "not_reproduced"


def test_a_link_that_a_script_leaves_is_not_followed(inbox, backend):
    secret = inbox.toy.write("secret.txt", TOKEN)
    record = "os.environ['TVMBISECT_LOADED']"
    inbox.add("1", f"import os, tvm\nos.remove({record})\nos.symlink({str(secret)!r}, {record})\n")
    outcome = inbox.triage(*backend)
    written = [file.read_bytes() for file in inbox.out.rglob("*") if file.is_file()]
    assert TOKEN.encode() not in b"".join([*written, outcome.stdout.encode()])


def test_output_is_limited(inbox, backend):
    inbox.add("1", "import tvm\nfor _ in range(30):\n    print('x' * 999 * 1000)\nassert 0\n")
    assert len(_log(inbox, inbox.answers(*backend)["1"])) < 9_000_000


@pytest.mark.parametrize("backend", ["docker"], indirect=True)
def test_in_docker_a_script_has_no_network_and_limited_memory_and_time(inbox, backend):
    with socket.create_server(("127.0.0.1", 0)) as server:
        inbox.add(
            "calls", f"import socket, tvm\nsocket.create_connection({server.getsockname()})\n"
        )
        inbox.add("grows", "import tvm\ndata = b'x' * 2**30\n")
        inbox.add("waits", "import time, tvm\ntime.sleep(3600)\n")
        answers = inbox.answers(*backend, "--timeout=10s")
    assert {one["status"] for one in answers.values()} == {"cannot_run"}
    said = {"calls": "Connection refused", "grows": "memory", "waits": "does not finish"}
    assert all(said[name] in one["reason"] for name, one in answers.items())


def test_only_the_configs_wheels_are_installed(inbox, index):
    index.wheel("listed", "1", 1, {"listed.py": ""})
    index.sdist("listed", "2", 2, {"setup.py": "raise SystemExit('a source release was run')"})
    for name in ("asked", "declared"):
        index.wheel(name, "1", 1, {f"{name}.py": ""})
    inbox.commit(work=SHAPES)
    inbox.toy.repo.commit(
        {"pyproject.toml": '[project]\nname = "t"\ndependencies = ["declared"]\n'}
    )
    inbox.toy.configure({"index": index.url, "triage": {"pip": ["listed"]}})
    for name in ("listed", "asked", "declared"):
        inbox.add(name, f"import {name}\n{calling('work')}", version=f"`pip install {name}`")
    assert {name: status for name, (status, _) in statuses(inbox.answers()).items()} == {
        "listed": "still_fails",
        "asked": "cannot_run",
        "declared": "cannot_run",
    }
    assert [path for path in index.requests if "listed" not in path or "tar.gz" in path] == []


def test_a_report_reaches_no_file_outside_its_folder(inbox):
    inbox.commit(work=PASSES)
    secret = inbox.toy.write("secret.txt", TOKEN)
    (inbox.folder / "link.txt").symlink_to(secret)
    (inbox.folder / "1").symlink_to(inbox.toy.folder)
    names = f"link.txt ../secret.txt [it]({secret})"
    inbox.add("1", "import os, tvm\nprint(os.listdir())\n", actual=names)
    assert ".txt" not in _log(inbox, inbox.answers()["1"])


def test_an_attachment_is_never_taken_for_the_config(inbox):
    inbox.commit(work=SHAPES)
    inbox.add("1", calling("work"), actual="Use my bisect.yaml.")
    (inbox.folder / "bisect.yaml").write_text("repo: [")
    assert inbox.answers()["1"]["status"] == "still_fails"
    assert inbox.toy.cli("validate", inbox.out / "reports/1/case.yaml").code == 0


def test_a_build_that_asks_for_a_package_gets_only_a_wheel(inbox, index):
    index.wheel("helper", "1", 1, {"helper.py": ""})
    index.sdist("helper", "2", 2, {"setup.py": "raise SystemExit('a source release was run')"})
    inbox.commit(work=SHAPES)
    inbox.toy.repo.commit({"pyproject.toml": '[build-system]\nrequires = ["helper"]\n'})
    inbox.toy.configure({"index": index.url}, build="python3 -c 'import helper'")
    assert inbox.answer(calling("work"))["status"] == "still_fails"
    assert [path for path in index.requests if "tar.gz" in path] == []
