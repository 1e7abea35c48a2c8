"""Writes the script that runs one pass on the IR that it was given."""

import json
from collections.abc import Mapping

from tvmbisect.explaining.trace import FOLDER

SCRIPT, MODULE = "replay.py", "replay.json"


def replay_script(name: str, saved: Mapping[str, bytes]) -> str | None:
    """None if Python has no way to make the pass."""
    setting = json.loads(saved.get(f"{FOLDER}/setting.json", b"{}"))
    factory = name.rpartition(".")[2]
    if not (setting.get("home") and factory.isidentifier()):
        return None
    arguments = ", ".join(f"{key}={value}" for key, value in setting["arguments"].items())
    config = ", ".join(f"{key!r}: {value}" for key, value in setting["config"].items())
    core, imports = setting["core"], "\n".join(f"import {name}" for name in setting["imports"])
    context = f"{core}.transform.PassContext(opt_level={setting['opt_level']}, config={{{config}}})"
    return f"""\
# Runs {factory} alone, on the IR that the repro gave it. Written by tvmbisect.
from pathlib import Path

{imports}
from {setting["home"]} import {factory}

module = {core}.ir.load_json(Path(__file__).with_name({MODULE!r}).read_text())
with {", ".join(filter(None, [setting["target"], context]))}:
    print({factory}({arguments})(module))
"""
