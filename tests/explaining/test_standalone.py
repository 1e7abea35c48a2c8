"""The shell lines that stand for a case, as a report shows them."""

import subprocess

import pytest

from tvmbisect.probe.repro import Repro
from tvmbisect.spec.load import Overrides, load_spec
from tvmbisect.util.printable import printable
from tvmbisect.workflows.standalone import standalone_command


@pytest.fixture
def shown(tmp_path):
    def command(files):
        """The first file is the case."""
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        keys = {"bad": "b", "repo": "https://example.org/tvm"}
        spec = load_spec(tmp_path / next(iter(files)), Overrides(keys=keys))
        return printable(standalone_command(spec, Repro.read(spec), spec.repo, "a", "b"))

    return command


def test_a_configs_secret_and_patch_are_asked_for(shown):
    config = 'recipes:\n- {name: toy, patches: fix.diff, env: {HF_TOKEN: "#a\'s-secret"}}\n'
    command = shown({"case.yaml": "run: 'true'", "bisect.yaml": config, "fix.diff": ""})
    assert "s-secret" not in command
    assert "your own copy of fix.diff\n# Replace each *** in bisect.yaml" in command


def test_a_name_that_the_report_alters_does_not_make_code_of_a_file(shown, tmp_path):
    command = shown({"case.yaml": 'run: "true"\nfiles: "a\\e"', "a\x1b": "' ; echo RAN\n"})
    script = f"tvmbisect() {{ :; }}; export TMPDIR={tmp_path}\n{command}"
    assert subprocess.run(["bash", "-c", script], capture_output=True).stdout == b""


@pytest.mark.parametrize(
    ("files", "name"),
    [
        ({"bisect.sh": "true\n"}, "bisect_.yaml"),
        ({"case.yaml": "run: cat case.yaml"}, "case_.yaml"),
    ],
)
def test_the_case_takes_no_other_files_name(shown, files, name):
    assert shown(files).endswith(f"tvmbisect run {name}")


def test_no_features_stay_no_features(shown):
    assert "features: []" in shown({"case.yaml": "run: 'true'\nfeatures: []"})
