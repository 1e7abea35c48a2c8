"""Reads GitHub's address and the token from the environment."""

import os
import re

import httpx

from tvmbisect.errors import MachineTrouble

PUBLIC_API = "https://api.github.com"
URL_REMEDY = f"Check GITHUB_API_URL. Without it, {PUBLIC_API} is used."


def api_url() -> httpx.URL:
    text = os.environ.get("GITHUB_API_URL") or PUBLIC_API
    if not (url := parse_url(text)):
        raise MachineTrouble(f"{text!r} is not an http(s) URL", URL_REMEDY)
    return url


def token() -> str:
    text = os.environ.get("GITHUB_TOKEN", "").strip()
    # An HTTP library would quote the whole header in its complaint.
    if not re.fullmatch(r"[!-~]*", text):
        raise MachineTrouble(
            "GITHUB_TOKEN holds a space, a line break or a character outside ASCII",
            "Set it to the token, with nothing around it.",
        )
    return text


def parse_url(text: str) -> httpx.URL | None:
    try:
        url = httpx.URL(text)
        return url if url.scheme in ("http", "https") and url.host else None
    except (httpx.InvalidURL, UnicodeError):
        return None


def origin(url: httpx.URL) -> str:
    return f"{url.scheme}://{url.netloc.decode()}"
