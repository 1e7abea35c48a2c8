import httpx
import pytest

from tests.github.server import Fault, GitHubServer
from tvmbisect.errors import MachineTrouble
from tvmbisect.github.attachments import fetch, is_attachment


@pytest.fixture(autouse=True)
def environment(connect):
    connect()


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_attachments_are_fetched_once_each_and_without_the_token(server, tmp_path):
    new, old = server.attach("model.onnx", b"new"), server.attach("in.pkl", b"old", "example/tvm")
    assert fetch([new, old, new, f"{new}#top"], tmp_path / "new") == []
    assert contents(tmp_path / "new") == {"model.onnx": b"new", "in.pkl": b"old"}
    assert server.tokens_seen == [""] * 4


def test_other_links_images_and_videos_are_never_requested(server, tmp_path):
    with GitHubServer() as elsewhere:
        links = [
            elsewhere.attach("model.onnx", b"x"),
            server.attach("model.onnx", b"x").replace("//", "//name:word@"),
            server.attach("../../../../user", b"x"),
            server.attach("screen.PNG", b"x"),
            server.attach("screen.mp4", b"x"),
            f"{server.url}/user-attachments/assets/0a1b",
            f"{server.url}/user-attachments/files/1/../../../user",
            f"{server.url}/example/tvm/blob/main/model.onnx",
            *("", "model.onnx", f"file://{__file__}", "http://[", "http://xn--/", "http://a:b/\0"),
        ]
        assert fetch(links, tmp_path) == []
    assert (server.requests, elsewhere.requests, contents(tmp_path)) == ([], [], {})


@pytest.mark.parametrize(
    ("link", "is_taken"),
    [
        ("https://github.com/user-attachments/files/123/model.zip", True),
        ("https://GitHub.com:443/apache/tvm/files/123/model.zip", True),
        (
            "https://objects.githubusercontent.com/github-production-repository-file-5c1aeb/1/2",
            True,
        ),
        ("https://github-production-repository-file-5c1aeb.s3.amazonaws.com/1/2?X-Amz=1", True),
        ("http://github.com/user-attachments/files/123/model.zip", False),
        ("https://github.com:8443/user-attachments/files/123/model.zip", False),
        ("https://github.com.example.com/user-attachments/files/123/model.zip", False),
        ("https://github.com@example.com/user-attachments/files/123/model.zip", False),
        ("https://github.com/someone/tvm/releases/download/v1/model.zip", False),
        ("https://github.com/login?return_to=/user-attachments/files/123/model.zip", False),
        ("https://objects.githubusercontent.com/github-production-release-asset-2e65be/1/2", False),
        ("https://github-production-repository-file-000000.s3.amazonaws.com/1/2", False),
    ],
)
def test_which_addresses_are_attachments_on_the_public_github(monkeypatch, link, is_taken):
    assert not is_attachment(httpx.URL(link)), "another tracker is selected"
    monkeypatch.delenv("GITHUB_API_URL")
    assert is_attachment(httpx.URL(link)) == is_taken


@pytest.mark.parametrize("earlier_redirects", [0, 2])
def test_every_redirect_is_checked(server, tmp_path, earlier_redirects):
    link = server.attach("model.onnx", b"x")
    with GitHubServer() as elsewhere:
        for target in (elsewhere.attach("model.onnx", b"x"), "/login"):
            hops = [link] * earlier_redirects + [target]
            server.faults = [Fault("GET", 302, {"Location": hop}) for hop in hops]
            [sentence] = fetch([link], tmp_path)
            assert "model.onnx was left out: it redirects to a page on 127.0.0.1" in sentence
    assert (elsewhere.requests, contents(tmp_path)) == ([], {})
    assert "/login" not in server.requests


def test_a_circle_of_redirects_ends(server, tmp_path):
    link = server.attach("model.onnx", b"x")
    server.faults = [Fault("GET", 302, {"Location": link})] * 50
    [sentence] = fetch([link], tmp_path)
    assert "redirects more than 5 times" in sentence


@pytest.mark.parametrize(
    ("name", "saved"),
    [
        ("my model;`id`.onnx", "my_model__id_.onnx"),
        (".bashrc", "_bashrc"),
        ("-rf", "_rf"),
        ("..\\a\n\0.py", "_._a__.py"),
        ("é" * 300 + ".npy", "é" * 98 + ".npy"),
    ],
)
def test_names_are_made_safe(server, tmp_path, name, saved):
    assert fetch([server.attach(name, b"x")], tmp_path) == []
    assert contents(tmp_path) == {saved: b"x"}


def test_no_file_is_replaced(server, tmp_path):
    (tmp_path / "repro.py").write_bytes(b"ours")
    assert fetch([server.attach("repro.py", text) for text in (b"a", b"b")], tmp_path) == []
    assert contents(tmp_path) == {"repro.py": b"ours", "2-repro.py": b"a", "3-repro.py": b"b"}


@pytest.mark.parametrize("states_sizes", [True, False])
def test_sizes_are_limited_whether_or_not_they_are_stated(
    server, tmp_path, small_limits, states_sizes
):
    server.states_sizes = states_sizes
    sizes = {"a": 100_001, "b": 100_000, "c": 100_000, "d": 50_001, "e": 50_000}
    assert fetch([server.attach(name, bytes(size)) for name, size in sizes.items()], tmp_path) == [
        "The attachment a was left out: a file may be no larger than 97.7K.",
        "The attachment d was left out: the report's files would be larger than 244.1K in all.",
    ]
    assert contents(tmp_path) == {name: bytes(sizes[name]) for name in "bce"}


def test_a_file_that_is_stated_to_be_too_large_is_not_read(server, tmp_path):
    # Reading would fail, since the reply ends long before its stated size.
    server.answer = lambda *_: (200, b"x", {"Content-Length": 10**12})
    [sentence] = fetch([server.attach("model.onnx", b"")], tmp_path)
    assert "no larger than 100.0M" in sentence


def test_missing_files_count_towards_the_limit_on_requests(server, tmp_path, small_limits):
    links = [f"{server.url}/user-attachments/files/{number}/a.zip" for number in range(20)]
    sentences = fetch(links, tmp_path)
    assert sentences[4] == "The attachment a.zip was left out: 127.0.0.1 answered 404 Not Found."
    assert all("more than 5 files" in sentence for sentence in sentences[5:])
    assert (len(sentences), len(server.requests)) == (20, 5)


@pytest.mark.parametrize("status", [None, 403, 429, 503])
def test_a_passing_failure_is_no_fact_about_the_report(server, tmp_path, status):
    server.faults = [Fault("GET", status)]
    with pytest.raises(MachineTrouble, match=r"cannot fetch the attachment model\.onnx"):
        fetch([server.attach("model.onnx", b"x")], tmp_path)


def test_a_download_that_breaks_off_leaves_no_file(server, tmp_path):
    server.answer = lambda *_: (200, b"half", {"Content-Length": 8})
    with pytest.raises(MachineTrouble, match="cannot fetch"):
        fetch([server.attach("model.onnx", b"")], tmp_path)
    assert contents(tmp_path) == {}
