"""Stores on a real S3 server, behind a stand-in for AWS's access policies."""

import threading
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

import tvmbisect
from tests.support.cluster import s3_server
from tests.support.toy import BUG, GOOD
from tvmbisect.events import Progress
from tvmbisect.store.locations import locate

BUCKET, PREFIX = "/builds", "team/tvm/"
DENIED = "AccessDenied|Forbidden"  # the reply to a HEAD request has no body with a code


class _Policy(BaseHTTPRequestHandler):
    """If the key `is_limited`, it may only get, put and list objects under the prefix."""

    protocol_version = "HTTP/1.1"

    def handle_request(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        server, url = self.server, urlsplit(self.path)
        server.requests.append((self.command, url.path.rstrip("/")))
        if server.faults:
            return self.refuse(*server.faults.pop())
        if server.is_limited and not self.is_allowed(url):
            return self.refuse(403, "AccessDenied")
        upstream = HTTPConnection(server.upstream)
        headers = {name: value for name, value in self.headers.items() if name != "Expect"}
        upstream.request(self.command, self.path, body, headers)
        reply = upstream.getresponse()
        content = reply.read()
        upstream.close()
        if server.is_limited and reply.status == 404:  # as for a key that cannot list the bucket
            return self.refuse(403, "AccessDenied")
        return self.answer(reply.status, content, reply.getheaders())

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = handle_request

    def is_allowed(self, url):
        if self.command == "GET" and url.path.rstrip("/") == BUCKET:
            return parse_qs(url.query).get("prefix", [""])[0].startswith(PREFIX)
        is_inside = url.path.startswith(f"{BUCKET}/{PREFIX}")
        return is_inside and self.command in self.server.methods

    def refuse(self, status, code):
        text = f"<Error><Code>{code}</Code><Message>{code}</Message></Error>"
        self.answer(status, b"" if self.command == "HEAD" else text.encode())

    def answer(self, status, content, headers=()):
        self.send_response_only(status)
        kept = {name.lower(): value for name, value in headers if name != "Transfer-Encoding"}
        for name, value in ({"content-length": len(content)} | kept).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)


@pytest.fixture
def s3(tmp_path, conda_programs, monkeypatch):
    with (
        s3_server(conda_programs("rclone") / "rclone", tmp_path / "s3") as env,
        ThreadingHTTPServer(("127.0.0.1", 0), _Policy) as proxy,
    ):
        proxy.upstream = urlsplit(env["AWS_ENDPOINT_URL"]).netloc
        proxy.is_limited, proxy.methods = True, {"GET", "HEAD", "PUT"}
        proxy.requests, proxy.faults = [], []
        env["AWS_ENDPOINT_URL"] = f"http://127.0.0.1:{proxy.server_port}"
        for name, value in env.items():
            monkeypatch.setenv(name, value)
        threading.Thread(target=proxy.serve_forever, args=(0.05,), daemon=True).start()
        yield proxy
        proxy.shutdown()


def on(toy, machine, store):
    return {"backend": "local", "cache_dir": toy.folder / machine, "store": store}


def test_a_key_that_is_limited_to_a_prefix_fills_and_reads_a_store(toy, s3):
    commits = toy.history((1, GOOD), (1, BUG))
    case, store = toy.case(*commits), f"s3:/{BUCKET}/{PREFIX}"
    assert tvmbisect.prebuild(case, **on(toy, "maker", store)).added == 2
    [result] = tvmbisect.bisect(case, **on(toy, "reader", store))
    assert (result.culprit, toy.builds) == (commits[1], 2)
    assert {method for method, path in s3.requests if path == BUCKET} == {"GET"}


def test_an_object_that_may_not_be_read_is_not_taken_for_a_missing_one(s3):
    bucket = locate(f"s3:/{BUCKET}/{PREFIX}", Progress())
    bucket.write("v2/files/ab", b"content")
    s3.methods = {"PUT"}
    assert bucket.read("v2/files/a") is None
    with pytest.raises(tvmbisect.MachineTrouble, match=DENIED):
        bucket.read("v2/files/ab")


def test_a_store_outside_the_keys_prefix_is_trouble(toy, s3):
    case = toy.case(*toy.history((1, GOOD), (1, BUG)))
    with pytest.raises(tvmbisect.MachineTrouble, match=DENIED):
        tvmbisect.bisect(case, **on(toy, "reader", f"s3:/{BUCKET}/other"))
    assert toy.builds == 0


@pytest.mark.parametrize("command", [tvmbisect.prebuild, tvmbisect.bisect])
def test_a_mistyped_bucket_is_named_and_not_created(toy, s3, command):
    s3.is_limited = False
    case = toy.case(*toy.history((1, GOOD), (1, BUG)))
    with pytest.raises(tvmbisect.BadInput, match="bucket 'biulds' does not exist"):
        command(case, **on(toy, "maker", "s3://biulds/tvm"))
    assert ([path.name for path in (toy.folder / "s3").iterdir()], toy.builds) == (["builds"], 0)


@pytest.mark.parametrize("fault", [(429, "TooManyRequests"), (500, "InternalError")])
def test_a_read_from_a_bucket_is_retried(s3, fault):
    bucket = locate(f"s3:/{BUCKET}/{PREFIX}", Progress())
    bucket.write("v2/index.json", b"content")
    s3.faults = [fault]
    assert (bucket.read("v2/index.json"), s3.faults) == (b"content", [])
