"""No file, however large or strange, gives anything but a case or a refusal."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tvmbisect.errors import BadInput
from tvmbisect.spec.case import Case
from tvmbisect.spec.config import Config, Recipe
from tvmbisect.spec.text import MAX_BYTES

BASE = "bad: abc1234\nrun: x\n"


def doubling(template):
    """Twenty levels, each of which names the one before it twice."""
    levels = (f"a{n + 1}: &a{n + 1} {template.replace('@', f'*a{n}')}\n" for n in range(20))
    return "a0: &a0 {x: y}\n" + "".join(levels)


TOO_MUCH = {
    "bytes": (BASE.ljust(MAX_BYTES + 1, "#"), "larger than the limit of 1.0M"),
    "brackets": ("a: " + "[" * 100_000, "limit of 32 levels"),
    "indentation": ("".join(" " * n + "a:\n" for n in range(40)), "limit of 32 levels"),
    "values": ("match: [" + "a," * 20_001 + "]", "limit of 20,000 values"),
    "alias bomb": (doubling("[@, @]"), "limit of 20,000 values"),
    "merge bomb": (doubling("{<<: [@, @]}"), "limit of 20,000 values"),
    "aliases of a long text": (f"match: [&a {'a' * 9999}{', *a' * 200}]", "limit of 1.0M"),
    "list in itself": ("match: &a [*a]", "limit of 32 levels"),
    "mapping merged into itself": ("env: &a {<<: *a}", "limit of 32 levels"),
}


@pytest.mark.parametrize(("content", "cause"), TOO_MUCH.values(), ids=TOO_MUCH)
def test_a_file_past_a_limit_is_refused(load, refusal, content, cause):
    error = refusal(load, content)
    assert error.cause.startswith("case.yaml:")
    assert cause in error.cause


def test_a_file_of_exactly_the_largest_size_loads(load):
    assert load(BASE.ljust(MAX_BYTES, "#")).bad == "abc1234"


SYMBOLS = [*"[]{}:,-?#&*!|>'\"\\%@`~/;\t\n \0\x85\u00a0\u201c", ": ", "\n  ", "&a ", "*a", "<<: "]
NOISE = st.lists(st.sampled_from(SYMBOLS) | st.text(max_size=3), max_size=8).map("".join)


def files(start, indent, model):
    line = st.builds(f"{indent}{{}}: {{}}\n".format, st.sampled_from([*model.model_fields]), NOISE)
    return st.lists(line, max_size=2).map(lambda lines: start + "".join(lines))


seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=300,
    suppress_health_check=list(HealthCheck),  # each example overwrites the fixtures' one file
)


@seeded
@given(st.binary() | NOISE | files(BASE, "", Case) | files("bad: a\n", "", Case))
def test_anything_is_a_case_or_bad_input(load, content):
    try:
        assert isinstance(load(content), Case)
    except BadInput as error:
        assert error.cause.startswith("case.yaml:")


@seeded
@given(files("", "", Config) | files("recipes:\n- name: a\n", "  ", Recipe))
def test_anything_is_a_config_or_bad_input(config, content):
    try:
        assert isinstance(config(content), Config)
    except BadInput as error:
        assert error.cause.startswith("bisect.yaml:")
