"""A case's downloads, from a server on loopback."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tvmbisect.errors import BadInput, MachineTrouble
from tvmbisect.events import Progress
from tvmbisect.probe.inputs import fetch_downloads
from tvmbisect.spec.case import Case, Download
from tvmbisect.store.cache import Cache

MODEL = b"\0\0\0\0weights"
PAGE = b"<!DOCTYPE html><title>Moved</title>"


def checksum(content):
    return hashlib.sha256(content).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        status, headers, body = self.server.answers[self.path]
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        """Quiet."""


class Host(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.answers, self.requests = {}, []

    def serving(self, body, status=200, headers=None):
        path = f"/{len(self.answers)}/model"
        self.answers[path] = (status, headers or {}, body)
        return f"http://127.0.0.1:{self.server_port}{path}"


@pytest.fixture
def host():
    with Host() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def fetch(tmp_path):
    def content(url, *mirrors, without_downloads=None, **keys):
        download = {"url": url, "mirrors": list(mirrors), **keys}
        case = Case(bad="main", run="true", downloads=download, without_downloads=without_downloads)
        (path,) = fetch_downloads(case, Cache(tmp_path), Progress()).values()
        return path.read_bytes()

    return content


@pytest.fixture
def useless(host, closed_port):
    """Addresses, each with what should be said of it."""
    return {
        host.serving(PAGE): "answered with an HTML page",
        host.serving(b""): "answered with an empty file",
        host.serving(PAGE, 404): "answered 404 Not Found",
        host.serving(MODEL, 503): "answered 503 Service Unavailable",
        host.serving(MODEL, headers={"Content-Length": 99}): "failed: peer closed",
        host.serving(b"", 302, {"Location": "/0/model"}): "answered with an HTML page",
        f"http://127.0.0.1:{closed_port}/model": "failed: [Errno 111] Connection refused",
        "http://127.0.0.1:port/model": "is not a valid URL",
    }


@pytest.mark.parametrize("sha256", [None, checksum(MODEL)])
def test_the_first_mirror_that_has_the_file_is_asked_once(fetch, host, useless, sha256):
    addresses = [*useless, host.serving(MODEL), host.serving(b"not needed")]
    assert fetch(*addresses, sha256=sha256) == MODEL
    assert addresses[-2].endswith(host.requests[-1])
    host.requests.clear()
    assert (fetch(*addresses, sha256=sha256), host.requests) == (MODEL, [])


def test_if_none_has_it_each_answer_is_told_and_nothing_is_kept(fetch, host, useless, tmp_path):
    useless[host.serving(b"other")] = f"has SHA-256 {checksum(b'other')}, not {checksum(MODEL)}"
    with pytest.raises(MachineTrouble) as raised:
        fetch(*useless, sha256=checksum(MODEL), without_downloads="small.yaml")
    assert all(f"{url} {answer}" in raised.value.cause for url, answer in useless.items())
    assert "run small.yaml" in raised.value.remedy
    assert list(Cache(tmp_path).folder("downloads").iterdir()) == []


@pytest.mark.parametrize(
    "page",
    [
        PAGE,
        b"\xef\xbb\xbf\r\n\n  <HTML lang=en>",
        b"<h2>Gone</h2>",
        b"Warning: no such file\n<!DOCTYPE html>",
        "<html>".encode("utf-16"),
        b"<!-- a > b -->\n<!-- c --><!doctype  html>",
        b'<?xml version="1.0"?>\n<!DOCTYPE html PUBLIC "">',
        b'<meta http-equiv="refresh" content="0">',
        b"<h1>Not found</h1>",
    ],
)
def test_a_page_is_never_a_model_whatever_its_host_claims(fetch, host, page):
    url = host.serving(page, headers={"Content-Type": "application/octet-stream"})
    with pytest.raises(BadInput, match="an HTML page") as raised:
        fetch(url)
    assert "needs no downloads" not in raised.value.remedy


@pytest.mark.parametrize(
    "model", [MODEL, b'<?xml version="1.0"?><net/>', b"<pad>\n<unk>\n", b"[net] # <html>"]
)
def test_a_model_is_kept_though_its_host_calls_it_a_page(fetch, host, model):
    assert fetch(host.serving(model, headers={"Content-Type": "text/html"})) == model


def test_a_page_can_be_asked_for_by_name_or_checksum(fetch, host):
    url = host.serving(PAGE)
    assert fetch(url, name="index.HTML") == fetch(url, sha256=checksum(PAGE)) == PAGE
    with pytest.raises(BadInput, match="an HTML page"):  # though it is in the cache by now
        fetch(url)


def test_a_password_in_an_address_is_not_shown(fetch, host):
    with pytest.raises(BadInput) as raised:
        fetch(host.serving(PAGE).replace("//", "//me:hunter2@"))
    assert "hunter2" not in str(raised.value)


def test_a_download_without_mirrors_has_the_key_that_it_had_before_they_existed():
    keys = {"url": "http://127.0.0.1/model", "sha256": checksum(MODEL), "name": None}
    assert Download(**keys).model_dump() == keys
