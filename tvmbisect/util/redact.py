"""Masks credentials.

Everything that leaves a call passes through that call's `Redactor`: its events, from which the
run's folder and the terminal are written, the values that it returns or posts, and its errors.
"""

import json
import os
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import fields, is_dataclass, replace
from functools import lru_cache
from typing import Any, TypeVar
from urllib.parse import quote, quote_plus, unquote

T = TypeVar("T")

MASK = "***"
SECRET_NAME = re.compile(
    r"(?!(?<=-)TOKENS$)TOKEN(?!IZER|[_-](FILE|PATH|IDS|TYPE))|SECRET|PASSW(OR)?D|CREDENTIAL"
    r"|(API|ACCESS|LICEN[CS]E|PRIVATE)[_-]?KEY|(^|_)(KEY|AUTH|PAT)$",
    re.IGNORECASE,
)
_SHORTEST_SECRET = 8  # shorter values are switches, such as HF_HUB_DISABLE_IMPLICIT_TOKEN=1
_SWITCH = re.compile(r".{0,3}|true|false|none", re.IGNORECASE | re.DOTALL)
_SETTING = re.compile(
    # `NAME=`, cmake's `NAME:STRING=`, the shell's `${NAME:-`, JSON's `"name":`, and `--name `
    r"""(?<![\w-])(?:([\w-]++)(?:(?::[A-Z]*)?=|:-|": *)|(--[\w-]++) +)"""
    r"""(?=(?:"([^"$]+)"|'([^']+)'|([^\s"'$;&|}]+)))"""
)
_WORD_START = r"(?:(?<!\w)|(?<=\\[nrt]|[\d\[][mK]))"  # also after `\n` as text, or a colour code
_TOKEN_SHAPES = (
    r"gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,}",  # GitHub
    r"gl(?:pat|ptt|dt|rt|cbt)-[\w.-]{19,}\w",  # GitLab
    r"(?:hf|api_org)_[A-Za-z0-9]{30,}",  # Hugging Face
    r"(?:AKIA|ASIA)[0-9A-Z]{16}\b",  # AWS
    r"AIza[\w-]{35}|ya29\.[\w-]{20,}",  # Google
    r"xox[abeprs]-[\w-]{10,}|(?<=hooks\.slack\.com/services/)[\w/]+",  # Slack
    r"pypi-Ag[\w-]{50,}|npm_[A-Za-z0-9]{36}|dckr_pat_[\w-]{20,}",  # package registries
    r"(?:AKCp|cmVmdGtu)[A-Za-z0-9]{50,}",  # Artifactory
    r"sk-(?:(?:proj|ant|svcacct)-[\w-]{20,}|[A-Za-z0-9]{32,})|nvapi-[\w-]{30,}",  # model APIs
    r"(?<!-)eyJ[\w-]{8,}+\.eyJ[\w-]++\.[\w-]*",  # JSON web tokens
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----(?:[\w\s\\+/=:,-]{0,9999}?-----END [A-Z ]*KEY-----"
    r"|(?:(?:\s|\\n)++[\w+/=]{16,})*)",  # a private key, whole or cut short
)
_TOKEN = re.compile(f"(?:{_WORD_START}|(?=gh[pousr]_))(?:{'|'.join(_TOKEN_SHAPES)})")
_HEADER = re.compile(
    r"""(?i)(authorization['"]?[:,] *b?['"]?(?:bearer|basic|token) +"""
    r"""|(?:private-token|x-api-key|x-auth-token)['"]?[:,] *b?['"]?"""
    r"""|curl [^\n]{0,400}?(?<= )(?:-u|--user) *['"]?[^\s:]+:)[\w.~+/=!@#%^*-]{8,}"""
)
# Over HTTP a token may stand as the user's name. Elsewhere, as in ssh://git@, a name is no secret.
_URL_USER = re.compile(r"(?i)(https?:(?:\\?/){2}|://(?=[^/\s:@]*:))[^/\s]+@")
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s]+)@")
# With no scheme, since HTTP libraries print only the path and the query.
_QUERY_SECRET = re.compile(
    r"(?i)((?:[?&#]|&amp;|\\u0026)"
    r"(?:[\w.-]*(?:token|secret|passw(?:or)?d|signature|credentials?"
    r"|(?:api|access|account|app|auth|client|private|resource|rl|secret|subscription)_?key(?:_?id)?)"
    r"|(?:[\w.-]*[_.-])?(?:key|sig|(?:o|temp)?auth|authorization|jwt|hmac|pass|pwd)|code)=(?!=))"
    r"""[^\s&#'"<>]*[^\s&#'"<>.,:;)\]]"""
)
_ENCODED_PUNCTUATION = re.compile(r"%[23][0-9A-Fa-f]")
_URL_PIECE = re.compile(r"""[^\s&'"<>]+""")
_MOST_ENCODINGS = 4  # a URL in a URL in a URL, as redirects through a login page make

# Programs act on these fields. They hold revisions, fixed words and paths in the run's folder,
# which must survive even if a forwarded variable, such as GITHUB_SHA, has the same value.
_IDENTIFIERS = {
    *("commit", "culprit", "parent", "good", "bad", "candidates", "first", "last", "id", "at"),
    *("old", "new", "first_release", "url", "pull_request", "post_to", "key", "case", "marks"),
    *("case_id", "outcomes", "last_passing"),
    *("verdict", "status", "kind", "profile", "outcome", "evidence", "revert", "without_them"),
    *("log", "build_log", "script", "replay", "path", "withdrawn", "commits"),
    *("fails_at", "passes_at"),
}


class Redactor:
    """Masks the secrets of one call in any text, event or result."""

    def __init__(self) -> None:
        self._secrets: frozenset[str] = frozenset()
        # A result is sent again with each change, and a log with each verdict. A suite has
        # thousands of texts, and a cache that is smaller than that would never hit.
        self._masked = lru_cache(maxsize=2**16)(redact)

    def add(self, secrets: Iterable[str]) -> None:
        self._secrets |= {*secrets}

    def drop_texts(self) -> None:
        """Free the memory of the texts that were masked so far. The secrets stay."""
        self._masked.cache_clear()

    def __call__(self, value: T) -> T:
        masked: T = self._copy(value)
        return masked

    def _copy(self, value: Any) -> Any:
        match value:
            case str():
                return self._masked(value, self._secrets)
            case bytes() if b"\0" not in value:  # a text file
                text = self._copy(value.decode(errors="surrogateescape"))
                return text.encode(errors="surrogateescape")
            case list() | tuple():
                return type(value)(map(self._copy, value))
            case Mapping():
                return {key: self._copy(inner) for key, inner in value.items()}
        # Importing pydantic for an `isinstance` would slow down `--help`.
        if copy := getattr(value, "model_copy", None):
            return copy(update=self._fields(value, vars(value)))
        if is_dataclass(value) and not isinstance(value, type):
            return replace(value, **self._fields(value, [one.name for one in fields(value)]))
        return value

    def _fields(self, value: object, names: Iterable[str]) -> dict[str, Any]:
        masked = ({*names} - _IDENTIFIERS).union(getattr(value, "free_text", ()))
        return {name: self._copy(getattr(value, name)) for name in masked}


def redact(text: str, secrets: Collection[str] = (), *, apart_from: Collection[str] = ()) -> str:
    """Mask these secrets, those in our own environment, and whatever looks like a credential."""
    ours = (os.environ.get(name, "") for name in _secret_names(tuple(os.environ)))
    for spelling in spellings(frozenset({*secrets, *filter(_is_long, ours)} - {*apart_from})):
        text = _without(spelling, text)
    return _without_known_shapes(text, _MOST_ENCODINGS)


def secrets_in(variables: Mapping[str, str], commands: Iterable[str] = ()) -> set[str]:
    found = (setting for command in commands for setting in _SETTING.findall(command))
    in_commands = [("".join(groups[:2]), "".join(groups[2:])) for groups in found]
    settings = [*variables.items(), *in_commands]
    return {value for name, value in settings if SECRET_NAME.search(name) and _is_long(value)}


@lru_cache
def spellings(secrets: frozenset[str]) -> list[str]:
    """Return the ways in which programs may print these values, the longest first."""
    found = set()
    for value in (secret for secret in secrets if not _SWITCH.fullmatch(secret.strip())):
        raw = value.encode(errors="surrogateescape")
        found |= {value, json.dumps(value)[1:-1], repr(value)[1:-1], value.replace("'", r"'\''")}
        found |= {quote(raw), quote(raw, safe=""), quote_plus(raw)}
        parts = [*value.splitlines(), *_URL_PASSWORD.findall(value), *secrets_in({}, [value])]
        parts.append(_without_known_shapes(value, _MOST_ENCODINGS))
        found.update(filter(_is_long, map(str.strip, parts)))
    return sorted(found, key=lambda spelling: (-len(spelling), spelling))


def _without(secret: str, text: str) -> str:
    start, end = secret[:_SHORTEST_SECRET], secret[-_SHORTEST_SECRET:]
    if start not in text and end not in text:
        return text
    if not _is_long(secret):  # it may also be a part of an ordinary word
        return re.sub(rf"{_WORD_START}{re.escape(secret)}(?!\w)", MASK, text)

    def if_beginning(word: re.Match[str]) -> str:
        is_cut = secret.startswith(word[0]) and secret[len(word[0]) - 1 :][:2].isalnum()
        return MASK if is_cut else word[0]

    # Python and our own summaries cut off the end of a long text, and pytest cuts out its middle.
    rest = rf"\S{{0,{len(secret)}}}?"
    beginning = rf"""{re.escape(start)}{rest}(?=\.?(?:\s|$)|\.\.\.|['"\u2026])"""
    text = re.sub(beginning, if_beginning, text.replace(secret, MASK))
    ending = rf"(?<=\.\.\.){rest}{re.escape(end)}"
    return re.sub(ending, lambda word: MASK if secret.endswith(word[0]) else word[0], text)


def _without_known_shapes(text: str, encodings: int) -> str:
    text = _URL_USER.sub(r"\1", _TOKEN.sub(MASK, text))
    text = _QUERY_SECRET.sub(rf"\1{MASK}", _HEADER.sub(rf"\1{MASK}", text))

    def decoded_if_secret(piece: re.Match[str]) -> str:
        if not _ENCODED_PUNCTUATION.search(piece[0]):
            return piece[0]
        masked = _without_known_shapes(decoded := unquote(piece[0]), encodings - 1)
        return piece[0] if masked == decoded else masked

    has_encoded = encodings and _ENCODED_PUNCTUATION.search(text)
    return _URL_PIECE.sub(decoded_if_secret, text) if has_encoded else text


def _is_long(value: str) -> bool:
    return len(value) >= _SHORTEST_SECRET


@lru_cache
def _secret_names(names: tuple[str, ...]) -> list[str]:
    """Pick the names that look secret. One report asks thousands of times, hence the cache."""
    return list(filter(SECRET_NAME.search, names))
