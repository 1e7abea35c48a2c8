"""Writes the shell commands that recreate a case's files, for the reader of a report."""

import base64
import shlex
from pathlib import Path, PurePosixPath
from typing import Any

import yaml

from tvmbisect.probe.repro import File, Repro
from tvmbisect.spec.document import read_document
from tvmbisect.spec.load import CONFIG_NAME, Spec, nearest_config
from tvmbisect.util import shipped
from tvmbisect.util.files import as_filename
from tvmbisect.util.printable import printable
from tvmbisect.util.redact import MASK, SECRET_NAME, Redactor, redact

_MOST_BYTES = 16_000  # of all the files, so that a comment has room
_NOT_SHARED = {"fixed", "post_to", "without_downloads", "patches", "files"}


def source_of(repro: Repro) -> str:
    if not repro.script:
        return (
            repro.case.run
            or " ".join(repro.case.tests)
            or (f"pytest {repro.folder}" if repro.folder else "")
        )
    content = repro.files[repro.script].content
    return "" if b"\0" in content else content[: 4 * _MOST_BYTES].decode(errors="replace")


def standalone_command(spec: Spec, repro: Repro, repo: str, good: str | None, bad: str) -> str:
    """Return commands that write and run the case. Comments name what could not be included."""
    case, name = spec.case, as_filename(spec.name).lstrip("-")
    while f"{name}.yaml" in (CONFIG_NAME, *repro.files):
        name += "_"
    patches = {f"{n}-{p.file.name}": p for n, p in enumerate(case.patches, 1) if p.file}
    names = {id(patch): path for path, patch in patches.items()}
    keys: dict[str, Any] = case.model_dump(mode="json", exclude_defaults=True, exclude=_NOT_SHARED)
    keys |= {
        "repo": repo,
        "good": good,
        "bad": bad,
        "script": repro.script or repro.folder,
        "files": [path for path in repro.files if not _is_in_script(path, repro)],
        "env": {
            key: value
            for key, value in case.env.items()
            if not (SECRET_NAME.search(key) or key in spec.overrides.forwarded)
        },
        "patches": [
            patch.model_dump(exclude_none=True) | ({"file": names[id(patch)]} if patch.file else {})
            for patch in case.patches
        ],
    }
    # An empty list of features has to stay: leaving it out would select the recipe's defaults.
    given = {key: value for key, value in keys.items() if value or key == "features"}
    config = _own_config(spec)
    documents = {f"{name}.yaml": given} | ({CONFIG_NAME: config} if config else {})
    written = {path: _as_yaml(data, spec) for path, data in documents.items()}
    files = {
        **{path: File(text.encode(), False) for path, text in written.items()},
        **repro.files,
        **{path: File(patch.diff, False) for path, patch in patches.items()},
    }
    lines, room = [f'cd "$(mktemp -d -t {name}.XXXX)"'], _MOST_BYTES
    lacking = [*repro.outside, *(f"the variable {key}" for key in case.env.keys() - keys["env"])]
    if "recipes" in config:
        layers = spec.config.layers()
        lacking += sorted({p.file.name for one in layers for p in one.patches if p.file})
    for path, file in files.items():
        text = file.content.decode(errors="replace") if len(file.content) <= room else None
        # If the report had to alter a file's name, the name's closing quote could be lost.
        if text is None or redact(text, spec.secrets) != text or not _is_shown_unaltered(path):
            lacking.append(path)
        else:
            lines += _writing(path, file, text)
            room -= len(file.content)
    lines += [f"# You need your own copy of {' '.join(thing.split())}" for thing in lacking[:20]]
    lines += [f"# Replace each {MASK} in {path}" for path, text in written.items() if MASK in text]
    return "\n".join([*lines, f"tvmbisect run {name}.yaml"])


def _is_in_script(path: str, repro: Repro) -> bool:
    script = repro.script or repro.folder
    return script is not None and PurePosixPath(path).is_relative_to(script)


def _own_config(spec: Spec) -> dict[str, Any]:
    path: Path = spec.overrides.config or nearest_config(spec.path)
    if path.read_bytes() == shipped.CONFIG.read_bytes():
        return {}
    data: Any = read_document(path).data or {}
    return {key: value for key, value in data.items() if key not in ("repo", "docker", "index")}


def _as_yaml(data: dict[str, Any], spec: Spec) -> str:
    mask = Redactor()  # before dumping, since YAML's quoting changes how a secret is spelled
    mask.add(spec.secrets)
    return yaml.safe_dump(mask(data), sort_keys=False, width=200)


def _is_shown_unaltered(text: str) -> bool:
    return printable(text) == text and "``" not in text


def _writing(path: str, file: File, text: str) -> list[str]:
    """Return commands that write a file, in base64 if a report could not show it unchanged."""
    folder, word = PurePosixPath(path).parent, shlex.quote(f"./{path}")
    is_plain = _is_shown_unaltered(text) and text.encode() == file.content
    if is_plain and text.endswith("\n") and "END_OF_FILE" not in text:
        lines = [f"cat >{word} <<'END_OF_FILE'\n{text}END_OF_FILE"]
    else:
        encoded = base64.encodebytes(file.content).decode()
        lines = [f"base64 -d >{word} <<'END_OF_FILE'\n{encoded}END_OF_FILE"]
    making = [f"mkdir -p {shlex.quote(f'./{folder}')}"] if folder.parts else []
    return [*making, *lines, *([f"chmod +x {word}"] if file.executable else [])]
