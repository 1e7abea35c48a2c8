import re

import pytest

from tvmbisect.draft.indentation import restore_indentation

EVIDENT = {
    "methods": """\
class Net:
    size = 1
    def __init__(self):
        self.a = 1
        self.b = 2
    # the only output
    @property
    def out(self):
        return self.a
print(Net().out)
""",
    "guard clause": "def f(x):\n    if x:\n        raise KeyError\n    return 2\nf(1)\nf(2)\n",
    "inner function": "def f():\n    def g():\n        return 1\n    return g\nf()\nf()\n",
    "return inside with": "def f():\n    with a:\n        b()\n        return 1\nf()\nf()\n",
    "called at the end": "def main():\n    a = 1\n    print(a)\nmain()\n",
    "main guard": "def f():\n    a()\n    b()\nif __name__ == '__main__':\n    f()\n    g()\n",
    "loop at the end": "a = 1\nfor b in c:\n    print(b)\n",
    "colons that open nothing": "def f():\n    return {1:\n    2}  # note:\nf()\n",
}

AMBIGUOUS = {
    "loop": "for a in b:\n    c()\nd()\n",
    "branch": "if a:\n    b()\nc()\n",
    "return after a branch": "def f():\n    if a:\n        b()\n    return 1\nf()\n",
    "else": "def f():\n    if a:\n        return 1\n    else:\n        return 2\nf()\n",
    "try": "try:\n    a()\nexcept OSError:\n    b()\nc()\n",
    "function with no end": "def f():\n    a()\nb()\n",
    "function or inner function": "def f():\n    a()\ndef g():\n    return 1\ng()\n",
    "class used after its last method": "class A:\n    def f(self):\n        b()\nA().f()\n",
    "class with no methods": "class A:\n    b = 1\nprint(A.b)\n",
    "endless nesting": "if a:\n" * 30 + "b()\n",
    "open bracket": "def f():\n    return (1\n",
}


def stripped(source):
    return re.sub(r"^ +", "", source, flags=re.M)


@pytest.mark.parametrize("source", EVIDENT.values(), ids=EVIDENT)
def test_blocks_whose_ends_are_evident_are_restored(source):
    assert restore_indentation(stripped(source)) == source


@pytest.mark.parametrize("source", AMBIGUOUS.values(), ids=AMBIGUOUS)
def test_other_blocks_are_not_guessed(source):
    assert restore_indentation(stripped(source)) is None


def test_source_that_kept_some_indentation_is_left_alone():
    assert restore_indentation("def f():\nreturn 1\ndef g():\n    return 2\n") is None
