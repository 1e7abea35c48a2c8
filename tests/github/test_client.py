import json
import os
import re
import ssl
import subprocess
import sys
import traceback

import pytest

from tests.github.server import APP_TOKEN, USER_TOKEN, Fault, GitHubServer
from tvmbisect.errors import BadInput, MachineTrouble

ISSUE = "example/tvm#7"


def test_issue_text_needs_no_token_and_reads_every_page(server, connect):
    server.open_issue(ISSUE, "Reshape fails", "line one\r\nline two")
    for number in range(150):
        server.add_comment(ISSUE, "test-other", f"comment {number}")
    text = connect(token="").issue_text(ISSUE)
    assert text.startswith("Reshape fails\n\nline one\nline two\n\ncomment 0\n")
    assert text.endswith("comment 149")
    assert set(server.tokens_seen) == {""}


def test_an_issue_may_have_no_body_and_be_named_by_url(connect):
    assert connect().issue_text("https://github.com/example/tvm/issues/7") == "A bug"


def test_a_bad_name_is_bad_input(connect):
    with pytest.raises(BadInput, match="OWNER/REPO#NUMBER"):
        connect().issue_text("../user#1")


def test_a_missing_issue_has_a_remedy(connect):
    with pytest.raises(MachineTrouble, match=r"(?s)404.*private repository"):
        connect().issue_text("example/tvm#8")


@pytest.mark.parametrize(
    ("token", "login"), [(f"{USER_TOKEN}\n", "test-user"), (APP_TOKEN, "github-actions[bot]")]
)
def test_check_token_says_who_it_is(connect, token, login):
    assert connect(token).check_token() == f"GITHUB_TOKEN acts as {login}"


@pytest.mark.parametrize("token", ["hunter\nsecond-half", "hunter two", "hunteré", "hunter"])
def test_a_malformed_or_wrong_token_is_never_shown(server, connect, token):
    server.faults = [Fault("GET", 401, message=f"Bad credentials: {token}")]
    with pytest.raises(MachineTrouble, match="GITHUB_TOKEN") as caught:
        connect(token).check_token()
    assert "hunter" not in "".join(traceback.format_exception(caught.value))


def test_the_token_does_not_follow_a_link_to_another_host(server, connect):
    for _ in range(101):
        server.add_comment(ISSUE, "test-other", "+1")
    with GitHubServer() as elsewhere:
        server.link_url = elsewhere.url
        with pytest.raises(MachineTrouble, match="another host"):
            connect().issue_text(ISSUE)
    assert elsewhere.tokens_seen == []


def test_the_token_does_not_follow_a_redirect_to_another_host(server, connect):
    with GitHubServer() as elsewhere:
        elsewhere.open_issue(ISSUE, "Moved")
        moved = {"Location": f"{elsewhere.url}/repos/example/tvm/issues/7"}
        server.faults = [Fault("GET", 301, moved)]
        assert connect().issue_text(ISSUE) == "Moved"
    assert elsewhere.tokens_seen == [""]


def test_reads_outlast_a_short_outage(server, connect):
    server.faults = [Fault("GET", 502), Fault("GET", None), Fault("GET", 503)]
    assert connect().issue_text(ISSUE) == "A bug"


@pytest.mark.parametrize("page", [b"<html>Welcome", b'{"message": "Welcome"}', b"[1]", b"null"])
def test_a_server_that_is_not_github_is_named(server, connect, page):
    server.answer = lambda *_: (200, page, {})
    github = connect()
    for read in (
        github.check_token,
        lambda: github.issue(ISSUE),
        lambda: [*github.comments(ISSUE)],
    ):
        with pytest.raises(MachineTrouble, match=r"(?s)not one of GitHub's.*GITHUB_API_URL"):
            read()


def test_an_api_url_with_no_scheme_is_named(connect):
    with pytest.raises(MachineTrouble, match="GITHUB_API_URL"):
        connect(url="no-scheme")


def test_an_enterprise_server_has_its_api_under_a_path(server, connect):
    answer = server.answer

    def under_a_path(method, target, *rest):
        status, content, headers = answer(method, re.sub("^/api(/v3)?", "", target), *rest)
        return status, json.dumps(content).encode(), headers

    server.answer = under_a_path
    assert connect(APP_TOKEN, f"{server.url}/api/v3").login == "github-actions[bot]"
    assert server.requests == ["/api/v3/user", "/api/graphql"]


def test_a_failure_of_graphql_is_quoted(server, connect):
    answer, refusal = server.answer, (200, {"errors": [{"message": "Not now"}]}, {})
    server.answer = lambda method, *rest: refusal if method == "POST" else answer(method, *rest)
    with pytest.raises(MachineTrouble, match="GitHub answered: Not now"):
        connect(APP_TOKEN).check_token()


def test_requests_go_through_the_proxy_unless_a_range_exempts_them(server, connect, monkeypatch):
    with GitHubServer() as proxy:
        proxy.open_issue(ISSUE, "By proxy")
        github = connect()
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "fd00::/8")
        assert github.issue(ISSUE).title == "By proxy"
        monkeypatch.setenv("no_proxy", "fd00::/8,127.0.0.0/8")
        assert github.issue(ISSUE).title == "A bug"


def test_a_certificate_is_trusted_only_if_the_bundle_has_it(connect, monkeypatch, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    command = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test"
    files = ["-keyout", key, "-out", certificate, "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*command.split(), *files], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    server = GitHubServer()
    server.socket = context.wrap_socket(server.socket, server_side=True)
    with server:
        url = server.url.replace("http:", "https:")
        with pytest.raises(MachineTrouble, match=r"(?s)CERTIFICATE_VERIFY_FAILED.*SSL_CERT_FILE"):
            connect(url=url).check_token()
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert connect(url=url).login == "test-user"


def test_githubkit_is_loaded_only_by_a_request(server):
    code = """
import importlib, pkgutil, sys, tvmbisect
for module in pkgutil.walk_packages(tvmbisect.__path__, "tvmbisect."):
    if not module.name.endswith(("__main__", "github.kit")):
        importlib.import_module(module.name)
github = tvmbisect.github.client.GitHub.from_environment()
print(github.has_token, "githubkit" in sys.modules, github.login, "githubkit" in sys.modules)
"""
    env = os.environ | server.environment | {"no_proxy": "127.0.0.1"}
    printed = subprocess.check_output([sys.executable, "-c", code], env=env, text=True)
    assert printed == "True False test-user True\n"
