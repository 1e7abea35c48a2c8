"""Sends each HTTP request through the proxy that the environment names for it.

httpx would do this itself, but it fails on an IPv6 range in NO_PROXY, and ignores an IPv4 one.
"""

from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.request import getproxies, proxy_bypass

import httpx


class ProxyTransport(httpx.BaseTransport):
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
