"""The paths of the config, pins and Dockerfiles that ship with tvmbisect."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
_ROOT = _PACKAGE / "_shipped" if (_PACKAGE / "_shipped").is_dir() else _PACKAGE.parent

CONFIG = _ROOT / "bisect.yaml"
PINS = _ROOT / "pins.yaml"
DOCKER = _ROOT / "docker"
CONDA_TOOL = _PACKAGE / "toolchain" / "guest" / "conda_tool.py"
