"""Applies the environment's proxy and CA settings to HTTP requests and to jobs."""

import os
from contextlib import suppress
from ipaddress import ip_address, ip_network
from pathlib import Path
from urllib.request import getproxies, proxy_bypass

import httpx

_PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy", "no_proxy")
CA_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT")


class ProxyTransport(httpx.BaseTransport):
    """Sends each HTTP request through the proxy that the environment names for it.

    httpx would do this itself, but it fails on an IPv6 range in NO_PROXY, and ignores an IPv4 one.
    """

    def __init__(self) -> None:
        self._by_proxy: dict[str | None, httpx.HTTPTransport] = {}

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        proxy = _proxy_for(request.url)
        try:
            if proxy not in self._by_proxy:
                self._by_proxy[proxy] = httpx.HTTPTransport(proxy=proxy)
            return self._by_proxy[proxy].handle_request(request)
        except Exception as error:  # a bad address, or a bad SOCKS reply, is no httpx.HTTPError
            if proxy is None:
                raise
            address = proxy.rpartition("@")[2]
            raise httpx.ProxyError(f"through the proxy {address}: {error}") from error

    def close(self) -> None:
        for transport in self._by_proxy.values():
            transport.close()


def _proxy_for(url: httpx.URL) -> str | None:
    settings = getproxies()
    proxy = settings.get(url.scheme) or settings.get("all")
    exempt = [entry.strip() for entry in settings.get("no", "").split(",")]
    if not proxy or proxy_bypass(url.netloc.decode()) or any(_covers(e, url.host) for e in exempt):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _covers(entry: str, host: str) -> bool:
    with suppress(ValueError):  # either may be a name
        return entry == "*" or ip_address(host) in ip_network(entry, strict=False)
    return False


def proxy_settings() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name.lower() in _PROXY_VARIABLES}


def image_proxy_settings() -> dict[str, str]:
    """Return the proxy variables in a form that every installer in an image build accepts.

    apt reads only lower-case names, ignores `all_proxy`, and knows SOCKS only as `socks5h`.
    """
    given = getproxies()
    settings = {"no_proxy": given.get("no", "")}
    for scheme in ("http", "https"):
        proxy = given.get(scheme) or given.get("all", "")
        settings[f"{scheme}_proxy"] = proxy.replace("socks5://", "socks5h://")
    both_cases = settings | {name.upper(): value for name, value in settings.items()}
    return {name: value for name, value in both_cases.items() if value}


def ca_bundle() -> Path | None:
    paths = (Path(os.environ[name]) for name in CA_VARIABLES if os.environ.get(name))
    return next((path for path in paths if path.is_file()), None)
