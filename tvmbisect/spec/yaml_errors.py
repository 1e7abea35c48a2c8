"""Names the slip behind a YAML syntax error, which the parser often notices a line too late."""

import re

import yaml

INVISIBLE = re.compile("[\u00a0\u200b\u202f\ufeff]")

_KEY = r"^ *(?:- +)?[\w.-]+"
_SLIPS = (
    (r"^\s*(```|~~~)", "the line is a Markdown fence", "Remove it."),
    (r"\t", "YAML does not allow a tab here", "Use spaces."),
    (INVISIBLE.pattern, "the line holds a non-breaking or invisible space", "Use ordinary spaces."),
    ("[\u2018\u201c-\u201e]", "YAML does not understand curly quotes", "Use straight quotes."),
    (rf"{_KEY}\uff1a", "the colon is a full-width one", "Type ': ' instead."),
    (r"^ *[\w.-]+:[^\s/:]", "there is no space after the colon", "Write 'key: value'."),
    (r"^ *[\w.-]+ *=", "YAML does not set keys with '='", "Write 'key: value'."),
    (
        rf"{_KEY}: +[^\s'\"\[{{#][^#]*:( |$)",
        "the value holds a colon",
        "Put it in straight quotes.",
    ),
)
_REMEDIES = {
    "unknown escape": "Use single quotes: they keep backslashes as they are.",
    "another document": "Remove this '---', and give each case a file of its own.",
    "quoted scalar": "Close the quote that opens on this line.",
    "flow": "Close the bracket, and quote any item that holds ': ' or starts with a symbol.",
}
_USUAL_REMEDY = "Check the indentation, and quote any value that starts with a symbol."


def explain_syntax_error(text: str, error: yaml.YAMLError) -> tuple[int, str, str]:
    """The line, counted from zero, the cause and the remedy."""
    if isinstance(error, yaml.reader.ReaderError):
        cause = f"control character U+{error.character:04X} is not allowed"
        return text.count("\n", 0, error.position), cause, "Remove it."
    assert isinstance(error, yaml.MarkedYAMLError) and error.problem_mark
    lines = text.split("\n")
    cause = ", ".join(filter(None, [error.context, error.problem]))
    number = error.problem_mark.line
    if error.context_mark and re.search("simple key|quoted scalar, found unexpected", cause):
        number = error.context_mark.line
    suspects = [number]
    if "mapping values" in cause:  # the line before may have run on into this one
        suspects += [n for n in range(number) if lines[n].strip()[:1] not in ("", "#")][-1:]
    for suspect in suspects:
        for pattern, slip, remedy in _SLIPS:
            if re.search(pattern, lines[suspect]):
                return suspect, slip, remedy
    remedy = next((_REMEDIES[sign] for sign in _REMEDIES if sign in cause), _USUAL_REMEDY)
    return number, cause, remedy
