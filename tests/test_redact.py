import subprocess
from urllib.parse import quote

import pytest

import tvmbisect
from tests.support.toy import BUG, BUILD, GOOD
from tvmbisect.store.cache import Cache
from tvmbisect.store.local import Store
from tvmbisect.util.redact import redact, secrets_in


@pytest.mark.parametrize(
    "name", ["GITHUB_TOKEN", "hf_token", "AWS_SECRET_ACCESS_KEY", "DB_PASSWORD", "MY_API_KEY"]
)
def test_secrets_from_the_environment_are_hidden(monkeypatch, name):
    monkeypatch.setenv(name, "open.(sesame)")
    assert redact("sent open.(sesame), then open.(sesame)") == "sent ***, then ***"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("TOKENIZERS_PARALLELISM", "false"),
        ("TVM_HOME", "/opt/some/tvm"),
        ("TOKENIZER", "bert-base"),
    ],
)
def test_other_variables_are_not(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert redact(f"it is {value}") == f"it is {value}"


@pytest.mark.parametrize(
    ("text", "redacted"),
    [
        (f"Bearer ghp_{'a1' * 18}.", "Bearer ***."),
        (f"github_pat_{'a_1' * 20}", "***"),
        (f"--token hf_{'aB3' * 12}", "--token ***"),
        (f"glpat-{'x_1-' * 5}z.", "***."),
        (f"id AKIA{'A7' * 8}", "id ***"),
        (f"xoxb-{'12-' * 8}", "***"),
        (f"key=sk-proj-{'a' * 40}", "key=***"),
        (f"eyJ{'a' * 12}.eyJ{'b' * 12}.c-d_e, then", "***, then"),
        ("{'Authorization': 'Basic bWU6d29yZA=='}", "{'Authorization': 'Basic ***'}"),
        ("-----BEGIN PRIVATE KEY-----\nMIIE+v/Q=\n-----END PRIVATE KEY-----\nError", "***\nError"),
        ("-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkqhkiG9w\nError: x", "***\nError: x"),
        (f"\x1b[31mhf_{'aB3' * 12}\x1b[0m", "\x1b[31m***\x1b[0m"),
        (rf"'denied:\nAKIA{'A7' * 8}'", r"'denied:\n***'"),
        ("[('Authorization', b'Bearer open-sesame')]", "[('Authorization', b'Bearer ***')]"),
        ("PRIVATE-TOKEN: open-sesame", "PRIVATE-TOKEN: ***"),
        ("+ curl -s -u me:open-sesame a", "+ curl -s -u me:*** a"),
        (r'"https:\/\/me:word@example.org"', r'"https:\/\/example.org"'),
        ("https://me:word@example.org/a.git", "https://example.org/a.git"),
        (f"http://x:ghs_{'b' * 36}@example.org", "http://example.org"),
    ],
)
def test_credentials_are_known_by_their_shape(text, redacted):
    assert redact(text) == redacted


@pytest.mark.parametrize(
    "text",
    [
        *("git@example.org:a/b.git", "https://example.org/@me", "ghp_short", "c9474639" * 5),
        *("hf_hub_download_with_a_rather_long_name", "task-" + "a" * 40, "/in?next=%2Fa%3Fb%3D1"),
        *("if (flags&code==3)", "python -u test_a.py::test_something"),
    ],
)
def test_look_alikes_are_kept(text):
    assert redact(text) == text


@pytest.mark.parametrize(
    ("text", "redacted"),
    [
        ("redis://:word@example.org:1/0", "redis://example.org:1/0"),
        ("postgresql+x://me:w@rd@example.org", "postgresql+x://example.org"),
        ("HTTPS://word@example.org", "HTTPS://example.org"),
        ("at s3://b/m?token=a/b%3D: gone", "at s3://b/m?token=***: gone"),
        ("with url: /m?v=1&api_key=word&w=2", "with url: /m?v=1&api_key=***&w=2"),
        ("?X-Amz-Credential=a&X-Amz-Signature=b", "?X-Amz-Credential=***&X-Amz-Signature=***"),
        ('"/m?sv=1&amp;sig=word"', '"/m?sv=1&amp;sig=***"'),
        ("/m?rlkey=a&secretKey=b&tempauth=c", "/m?rlkey=***&secretKey=***&tempauth=***"),
        ("/api/model?code=word&opcode=3", "/api/model?code=***&opcode=3"),
        ("/in?next=/m?password=a#access_token=b", "/in?next=/m?password=***#access_token=***"),
    ],
)
def test_credentials_in_a_url_of_any_scheme(text, redacted):
    assert redact(text) == redact(redacted) == redacted


@pytest.mark.parametrize(
    "url",
    [
        "ssh://git@example.org:22/a.git",
        "file:///a:b@c",
        "https://example.org:8443/a.git?ref=main&author=me&design=1&monkey=2&tokenizer=3#egg=a",
    ],
)
def test_ordinary_urls_are_kept_since_they_name_clones(url):
    assert redact(url) == url


def test_a_secret_that_the_case_sets_is_hidden(toy):
    [commit] = toy.history((1, GOOD))
    case = toy.case(None, commit, run="echo no $HF_TOKEN; exit 1", env={"HF_TOKEN": "open-sesame"})
    assert tvmbisect.check(case, at=commit, **toy.machine).summary == "exit 1: no ***"


@pytest.mark.parametrize("depth", [1, 2, 3])
@pytest.mark.parametrize(
    "inner", ["https://example.org/m.onnx?v=1&token=sesame", "https://me:sesame@example.org/m.onnx"]
)
def test_a_url_that_is_encoded_inside_another(inner, depth):
    for _ in range(depth):
        inner = f"https://example.org/login?next={quote(inner, safe='')}&lang=en"
    masked = redact(f"401 from {inner}: denied")
    assert "sesame" not in masked
    assert "m.onnx" in masked and masked.endswith("&lang=en: denied")


@pytest.mark.parametrize(
    ("secret", "text", "redacted"),
    [
        ("it's a/b+c", r"+ login 'it'\''s a/b+c'", "+ login '***'"),
        ("it's a/b+c", "GET /?x=it%27s%20a%2Fb%2Bc", "GET /?x=***"),
        ('quo"te\\d é', r'{"x": "quo\"te\\d \u00e9"}', '{"x": "***"}'),
        ("first line\nsecond line", "got second line", "got ***"),
        ("a1b2c3d4e5f6g7h8", "with a1b2c3d4e5f (in x.py:1)", "with *** (in x.py:1)"),
        ("db://me:word@inner.host/x", "to db://inner.host/x", "to ***"),
        ("a1b2c3d4e5f6g7h8i9j0", "'a1b2c3d4e...6g7h8i9j0' == 'x'", "'***...***' == 'x'"),
        ("db://me:open-sesame@host/x", "wrong password open-sesame", "wrong password ***"),
        ('{"user": "somebody", "password": "open-sesame"}', "somebody open-sesame", "somebody ***"),
        ("pin47", "\x1b[1mpin47\x1b[0m", "\x1b[1m***\x1b[0m"),
        ("/data/models/net", "in /data/models", "in /data/models"),
        ("llvm", "llvm is not llvmdev", "*** is not llvmdev"),
        ("1", "exit 1", "exit 1"),
        ("True", "True", "True"),
    ],
)
def test_a_known_value_is_masked_as_programs_print_it(secret, text, redacted):
    assert redact(text, [secret]) == redacted


def test_a_command_names_its_secrets():
    command = (
        "A_TOKEN='one value' tool --password two-value --api-key=\"third value\""
        " --tokenizer bert-base --max-tokens 64 --token $FROM_ELSEWHERE -DMY_SECRET=fourth-value"
        " --tokens input_ids --token-file tokens.json --key android-phone"
        ' -DAPI_KEY:STRING=fifth-value --license-key sixth-value "${B_TOKEN:-last-value}"'
    )
    with_hyphens = {f"{nth}-value" for nth in ("two", "fourth", "fifth", "sixth", "last")}
    assert secrets_in({}, [command]) == {"one value", "third value", *with_hyphens}


def files_with(text, *folders):
    found = subprocess.run(["grep", "-rlF", text, *folders], capture_output=True, text=True)
    assert found.returncode < 2, found.stderr
    return found.stdout.split()


def test_no_secret_reaches_the_runs_folder_the_terminal_the_store_or_the_caches_logs(toy):
    """Each secret has "sesame" in it, and the repro or the build prints all of them."""
    build = f"set -x; DB_PASSWORD='sesame inline'; test \"$REPO_TOKEN\"\n{BUILD}"
    toy.configure(build=build, env={"PYTHONPATH": "$SRC/python:$BUILD", "REPO_TOKEN": "sesame-one"})
    commits = toy.history((1, GOOD), (1, BUG))
    repro = """import os, sys, tvm
try:
    tvm.work()
except ValueError:
    raise OSError(f"401 for {os.environ['WHO']} with {sys.argv[1:]}") from None
"""
    case = toy.case(*commits, repro=repro, args=["--password", "sesame-argument"])
    flags = ["--out", "out", "--store", "store", "--env", "WHO"]
    outcome = toy.cli.run(case, *flags, env={"WHO": "sesame-$forwarded"})
    assert outcome.culprit == commits[1]
    assert outcome.result["error"].startswith("OSError: 401 for *** with ['--password', '***']")
    assert "sesame" not in outcome.stdout + outcome.stderr
    kept = [toy.cli.cache / "v1" / name for name in ("logs", "journals", "builds")]
    assert files_with("sesame", toy.folder / "out", toy.folder / "store", *kept) == []
    assert files_with("+ test ***", toy.folder / "store")


@pytest.mark.parametrize("name", ["MODEL", "TVM_RPC_KEY"])
def test_masking_a_forwarded_value_changes_no_verdict_and_no_answer(toy, monkeypatch, name):
    commits = toy.history((1, GOOD), (1, BUG))
    monkeypatch.setenv(name, "resnet50_v2")
    monkeypatch.setenv("SHA", commits[1])
    shown = f'echo "cut: ${{{name}%2}}"; echo "bad output for ${name}"'
    run = f'python3 -c "import tvm; tvm.work()" 2>/dev/null || {{ {shown}; }}'
    case = toy.case(*commits, run=run, match="for resnet50")
    for _ in ("made", "recalled"):
        [result] = tvmbisect.bisect(case, env=[name, "SHA"], **toy.machine)
        assert (result.culprit, result.error) == (commits[1], "bad output for ***")
    assert files_with("resnet50", toy.cli.cache / "v1" / "logs") == []


def test_what_the_api_returns_sends_and_raises_is_masked(toy, monkeypatch):
    good, bad = toy.history((1, GOOD), (1, BUG))
    monkeypatch.setenv("WORDS", "are not compatible")
    events = []
    case, given = toy.case(good, bad), {"env": ["WORDS"], "on_event": events.append, **toy.machine}
    returned = [
        tvmbisect.check(case, at=bad, **given),
        tvmbisect.scan(case, **given),
        tvmbisect.try_patch(case, patch=toy.repo.commit({"src/other": ""}), **given),
        tvmbisect.explain(case, only="hunks", out=toy.folder / "out", **given),
    ]
    for value in [*returned, events]:
        assert "the shapes ***" in repr(value) and "are not compatible" not in repr(value)
    assert files_with("are not compatible", toy.folder / "out") == []
    with pytest.raises(tvmbisect.BadInput, match=r"unknown revision '\*\*\*'"):
        tvmbisect.check(case, at="are not compatible", **given)


def test_a_log_that_was_stored_unmasked_is_masked_before_it_is_shared(toy):
    toy.configure(env={"PYTHONPATH": "$SRC/python:$BUILD", "REPO_TOKEN": "open-sesame"})
    [commit] = toy.history((1, GOOD))
    case = toy.case(None, commit)
    tvmbisect.check(case, at=commit, **toy.machine)
    store = Store(Cache(toy.cli.cache))
    [stored] = store.records()
    store.with_log(stored, "sent open-sesame")
    tvmbisect.check(case, at=commit, fresh=True, store=str(toy.folder / "store"), **toy.machine)
    assert files_with("sent ***", toy.folder / "store")
    assert files_with("open-sesame", toy.folder / "store") == []
    assert store.verified(stored.key)
