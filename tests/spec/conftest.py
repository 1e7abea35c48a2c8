from pathlib import Path

import pytest

from tvmbisect.errors import BadInput
from tvmbisect.spec.load import Overrides, load_config, load_spec


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("bisect.yaml").write_text("repo: pypi:apache-tvm\n")
    Path("repro.py").touch()


@pytest.fixture
def load():
    """The case that this text or these bytes hold."""

    def load(content, **keys):
        Path("case.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_spec(Path("case.yaml"), Overrides(keys=keys)).case

    return load


@pytest.fixture
def config():
    def config(text):
        Path("bisect.yaml").write_text(text, encoding="utf-8")
        return load_config(Path("bisect.yaml"))

    return config


@pytest.fixture
def refusal():
    def refusal(loader, content, **keys):
        with pytest.raises(BadInput) as caught:
            loader(content, **keys)
        return caught.value

    return refusal
