"""The proxy and CA settings that are passed on to whatever may use the network."""

import os
from pathlib import Path

_PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy", "no_proxy")
CA_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT")


def proxy_settings() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name.lower() in _PROXY_VARIABLES}


def ca_bundle() -> Path | None:
    paths = (Path(os.environ[name]) for name in CA_VARIABLES if os.environ.get(name))
    return next((path for path in paths if path.is_file()), None)
