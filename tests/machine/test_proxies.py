import json
import socket
import sys
import threading
from datetime import UTC, datetime

import httpx
import pytest

from tvmbisect.events import Progress
from tvmbisect.store.downloads import client
from tvmbisect.toolchain.installers import run_installer
from tvmbisect.toolchain.pip import PipResolver


def get(url):
    with client() as http:
        return http.get(url).content


@pytest.mark.parametrize(
    ("no_proxy", "connections"),
    [
        ("", 1),
        ("fd00::/8, fe80::/10,[::1],10.0.0.0/8,.example.invalid", 1),
        ("fd00::/8,127.0.0.1", 0),
        ("fd00::/8,127.0.0.0/8", 0),
        ("localhost,*", 0),
    ],
)
def test_a_download_goes_through_socks_unless_exempt(
    socks, index, monkeypatch, no_proxy, connections
):
    monkeypatch.setenv("ALL_PROXY", socks.url)
    monkeypatch.setenv("no_proxy", no_proxy)
    index.files["/file"] = b"42"
    assert get(f"{index.root}/file") == b"42"
    assert socks.connections_to(index.root) == connections


@pytest.mark.parametrize(("no_proxy", "is_proxied"), [("::/64", False), ("fd00::/8", True)])
def test_an_ipv6_range_exempts_the_addresses_in_it(
    no_proxies, monkeypatch, closed_port, no_proxy, is_proxied
):
    monkeypatch.setenv("http_proxy", f"127.0.0.1:{closed_port}")
    monkeypatch.setenv("no_proxy", no_proxy)
    with pytest.raises(httpx.TransportError) as raised:
        get(f"http://[::ffff:127.0.0.1]:{closed_port}/")
    assert isinstance(raised.value, httpx.ProxyError) == is_proxied


def test_the_package_resolvers_go_through_socks(socks, index, cache, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", socks.url)
    monkeypatch.setenv("no_proxy", "fd00::/8")
    monkeypatch.setenv("RATTLER_CACHE_DIR", str(cache.root / "rattler"))
    index.wheel("helper", "1", 1, {})
    resolver = PipResolver(cache, index.url, "3.12", Progress())
    assert resolver.pins(["helper"], datetime(2022, 1, 1, tzinfo=UTC)) == ("helper==1",)
    assert (by_uv := socks.connections_to(index.root))

    record = {"name": "tool", "version": "1", "build": "0", "build_number": 0, "sha256": "0" * 64}
    listing = {"info": {"subdir": "noarch"}, "packages": {"tool-1-0.tar.bz2": record}}
    index.files["/channel/noarch/repodata.json"] = json.dumps(listing).encode()
    solve = f"""if True:
        import asyncio, os, rattler
        (found,) = asyncio.run(rattler.solve(["{index.root}/channel"], ["tool"]))
        print(found.file_name, flush=True)
        os._exit(0)
    """
    assert run_installer([sys.executable, "-c", solve], "") == "tool-1-0.tar.bz2\n"
    assert socks.connections_to(index.root) > by_uv


def test_the_bridge_tunnels_as_for_https(socks, index, monkeypatch):
    monkeypatch.setenv("https_proxy", socks.url)
    index.files["/file"] = b"x" * 300_000
    tunnel = f"""if True:
        import http.client, os
        connection = http.client.HTTPConnection(os.environ["HTTPS_PROXY"].removeprefix("http://"))
        connection.set_tunnel({index.root.removeprefix("http://")!r})
        connection.request("GET", "/file")
        print(len(connection.getresponse().read()))
    """
    assert run_installer([sys.executable, "-c", tunnel], "") == "300000\n"
    assert socks.connections_to(index.root) == 1


@pytest.mark.parametrize("scheme", ["socks5", "socks4", "http"])
def test_a_proxy_that_cannot_be_used_is_named_without_its_password(
    no_proxies, index, monkeypatch, scheme
):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"127.0.0.1:{server.getsockname()[1]}"

        def talk_nonsense():
            with server.accept()[0] as connection:
                connection.recv(4096)
                connection.sendall(b"nonsense\r\n\r\n")

        if scheme != "socks4":
            threading.Thread(target=talk_nonsense, daemon=True).start()
        monkeypatch.setenv("ALL_PROXY", f"{scheme}://me:hunter2@{address}")
        with pytest.raises(httpx.HTTPError, match=f"through the proxy {address}") as raised:
            get(index.root)
    assert "hunter2" not in str(raised.value)
