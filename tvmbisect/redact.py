"""Keeps credentials out of everything that is printed, stored or posted."""

import os
import re

_SECRET_NAME = re.compile(r"TOKEN|SECRET|PASSWORD|API_KEY|ACCESS_KEY", re.IGNORECASE)
_SHORTEST_SECRET = 8  # shorter values are switches, such as TOKENIZERS_PARALLELISM=false
_GITHUB_TOKEN = re.compile(r"gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,}")
_URL_CREDENTIALS = re.compile(r"(https?://)[^/\s]+@")


def redact(text: str) -> str:
    for name, value in os.environ.items():
        if len(value) >= _SHORTEST_SECRET and _SECRET_NAME.search(name):
            text = text.replace(value, "***")
    return _URL_CREDENTIALS.sub(r"\1", _GITHUB_TOKEN.sub("***", text))
