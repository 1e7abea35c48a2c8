"""Reads the name of a function from its symbol, which is mangled by the Itanium C++ ABI.

A demangler would do, but the host need not have one, and only the start of a symbol matters here.
"""

import re
from collections.abc import Iterator, Sequence

# A second Z begins a lambda, which is named after the function round it. Th and Tv begin thunks.
_START = re.compile(r"_Z(?:T[hv](?:n?\d+_)+)?Z*(?P<nested>N?)[rVK]*[RO]?")
_TOKEN = re.compile(
    r"(?P<abi_tag>B)?(?P<length>\d+)"
    r"|[ST][0-9A-Z]*_|S[a-z]|A\d+_|f(?:L\d+)?p\d*_|Ut\d*_"  # their digits are no lengths
    r"|L[a-z]n?\d+E"  # nor are a number's
    r"|(?P<opens>[INXFJZ]|D[tT]|Ul|L_Z|L(?=[NS]))|(?P<closes>E)|."
)
_ENUMERATOR = re.compile(r"n?\d+(?=E)")
_SPECIAL_MEMBER = re.compile(r"(?P<structor>[CD]\d|CI\d)|[a-z][a-zA-Z]")
_ANONYMOUS = "_GLOBAL__N_"


def short_name(scopes: Sequence[str]) -> str:
    """A function with its innermost class or namespace. Overloads and instances share it."""
    return "::".join(scopes[-2:])


def function_name(symbol: str) -> str:
    """A destructor is named as its constructor, and every operator `operator`."""
    if not (start := _START.match(symbol)):
        return symbol.partition(".")[0]  # C, where gcc's clones end in .part.0 and the like
    scopes: list[str] = []
    for name in _names(symbol, start.end()):
        if not name.startswith(_ANONYMOUS):
            scopes += [name] if name else scopes[-1:]
        if not start["nested"]:
            break
    return short_name(scopes)


def _names(symbol: str, at: int) -> Iterator[str]:
    """Those outside template arguments, up to the parameters. A constructor's is empty."""
    inside: list[str] = []
    while token := _TOKEN.match(symbol, at):
        if not inside and (special := _SPECIAL_MEMBER.match(symbol, at)):
            yield "" if special["structor"] else "operator"
            return
        if inside[-1:] == ["L"] and (value := _ENUMERATOR.match(symbol, at)):
            at = value.end()
            continue
        at = token.end() + int(token["length"] or 0)
        if token["opens"]:
            inside.append(token["opens"])
        elif token["closes"]:
            if not inside:
                return
            inside.pop()
        elif token["length"] and not inside and not token["abi_tag"]:
            yield symbol[token.end() : at]
