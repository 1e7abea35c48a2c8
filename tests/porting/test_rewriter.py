"""The rewriter with the shipped changes, on stand-ins for TVM that the real inspector examines."""

import subprocess
import sys
from textwrap import dedent

import pytest

from tests.support.apis import RELAY, SPLIT, V25, V27
from tvmbisect.porting import targets
from tvmbisect.porting.changes import Changes
from tvmbisect.porting.detection import ANSWERS, INSPECTOR, QUESTIONS, BuildApi, questions_for
from tvmbisect.porting.draft import names_in
from tvmbisect.porting.rewriter import port_source
from tvmbisect.porting.source import Source
from tvmbisect.spec.load import shipped_config

APIS = {"relay": RELAY, "0.25": V25, "0.27": V27, "split": SPLIT}


@pytest.fixture
def port(tmp_path):
    def to(time, text):
        folder = tmp_path / time
        for path, content in APIS[time].items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(content)
        changes, source = Changes.of(shipped_config()), Source(dedent(text).lstrip().encode())
        (folder / QUESTIONS).write_bytes(questions_for(changes, names_in(source, changes)))
        flags = [] if "testing" in text else ["-S"]
        command = [sys.executable, *flags, INSPECTOR]
        subprocess.run(command, cwd=folder, env={"PYTHONPATH": str(folder)}, check=True)
        return port_source(source, BuildApi(changes, (folder / ANSWERS).read_bytes()))

    return to


def sides(table):
    """Split text with two columns into the source before and after. `=` repeats the left one."""
    rows = [[*line.split(" | "), "="][:2] for line in dedent(table).strip("\n").split("\n")]
    pairs = [(old.rstrip(), old.rstrip() if new == "=" else new) for old, new in rows]
    return ["".join(f"{line}\n" for line in side) for side in zip(*pairs, strict=True)]


BOTH_WAYS = {
    "modules and aliases": (
        "0.25",
        "0.27",
        """
        import tvm as t
        import tvm.arith as a                 | import tvm.sym as a
        from tvm import arith                 | from tvm import sym as arith
        from tvm.arith import Analyzer        | from tvm.sym import Analyzer
        t.arith.Analyzer(), arith.Analyzer()  | t.sym.Analyzer(), arith.Analyzer()
        f"{t.arith}", "tvm.arith"  # t.arith  | f"{t.sym}", "tvm.arith"  # t.arith
        """,
    ),
    "names, attributes and keywords": (
        "0.25",
        "0.27",
        """
        from tvm import relax, tirx
        kind = relax.TensorStructInfo((2,))          | kind = relax.TensorType((2,))
        call = relax.call_tir(f, x, out_sinfo=kind)  | call = relax.call_tir(f, x, out_ty=kind)
        call.struct_info                             | call.ty
        (tirx.Var("i", dtype="int8") + 1).dtype      | (tirx.Var("i", ty="int8") + 1).ty.dtype
        """,
    ),
    "TVMScript": (
        "relay",
        "0.25",
        """
        from tvm.script import tir as T       | from tvm.script import tirx as T
        @T.prim_func                          | @T.prim_func(s_tir=True)
        def f():
            b = T.alloc_buffer((4,), "int8")  |     b = T.sblock_alloc_buffer((4,), "int8")
            with T.block("b"): ...            |     with T.sblock("b"): ...
        @T.prim_func(private=True)            | @T.prim_func(s_tir=True, private=True)
        def g(): ...
        """,
    ),
    "config keys": (
        "relay",
        "0.25",
        """
        import tvm
        {"tir.Simplify": 1, "tir.noalias": 1}  | {"tirx.StmtSimplify": 1, "tirx.noalias": 1}
        {'tir.LoopPartition': 1}               | {'s_tir.LoopPartition': 1}
        tvm.ir.Op.get("tir.exp")               | tvm.ir.Op.get("tirx.exp")
        open("tir.txt"), {"tirade.x": 1}
        """,
    ),
    "the split": (
        "0.27",
        "split",
        """
        from tvm.script import tirx as T      | from tvm_tirx.script import tirx as T
        @T.prim_func                          | @T.function
        def f(a: T.Buffer((4,), "int8")): ... | def f(a: T.Tensor((4,), "int8")): ...
        """,
    ),
}


@pytest.mark.parametrize(("old", "new", "table"), BOTH_WAYS.values(), ids=BOTH_WAYS)
def test_a_change_is_ported_both_ways_and_only_where_needed(port, old, new, table):
    before, after = sides(table)
    for time, given, wanted in [(new, before, after), (old, after, before)]:
        ported = port(time, given)
        assert (ported.text, ported.unported) == (wanted, [])
        again = port(time, wanted)
        assert (again.text, again.ports, again.unported) == (wanted, [], [])


ONE_WAY = {
    "a module that is not loaded by itself is imported": (
        "0.25",
        """
        from tvm import tir               | from tvm import tirx as tir; import tvm.s_tir
        tir.Schedule(f).get_block("b")    | tvm.s_tir.Schedule(f).get_sblock("b")
        """,
    ),
    "an import is divided": (
        "0.25",
        """
        from tvm.contrib import cc, download  | from tvm.support import cc; from tvm.contrib import download
        from tvm.tir import (  # why          | from tvm.tirx import (  # why
            Block,  # one                     |     SBlock as Block,  # one
            Schedule,  # two                  |       # two
        )                                     | ); from tvm.s_tir import Schedule
        """,  # noqa: E501
    ),
    "an import inside a function stays there": (
        "0.25",
        """
        def f():
            from tvm.ir import structural_equal  |     from tvm_ffi import structural_equal
        def g():
            import tvm.ir                        |     import tvm.ir; import tvm_ffi
            tvm.ir.structural_equal(1, 1)        |     tvm_ffi.structural_equal(1, 1)
        """,
    ),
    "a module is imported by its real name": (
        "relay",
        "from tvm.runtime import tensor | from tvm.runtime.ndarray import array as tensor",
    ),
    "an alias by assignment is followed": (
        "0.25",
        """
        import tvm
        ir = tvm.tir       | ir = tvm.tirx
        ir.Block, ir.Var   | ir.SBlock, ir.Var
        """,
    ),
    "half of a package moves": (
        "split",
        """
        import tvm                    | import tvm; import tvm_tirx
        tvm.IRModule, tvm.relax.Var   | tvm_tirx.IRModule, tvm.relax.Var
        tvm.tirx.build(f)             | tvm_tirx.tirx.compile(f)
        """,
    ),
    "the last import of a package moves": (
        "split",
        """
        import tvm.ir                 | import tvm_tirx.ir; import tvm
        tvm.ir.Op, tvm.relax.Var      | tvm_tirx.ir.Op, tvm.relax.Var
        """,
    ),
    "a star import": ("0.27", "from tvm.arith import * | from tvm.sym import *"),
    "a target": (
        "0.25",
        """
        import os, tvm
        t = "llvm -mattr=+a,+b"                | t = {"kind": "llvm", "mattr": ["+a", "+b"]}
        tvm.compile(m, t), tvm.compile(m, "llvm")
        os.system("cuda -arch=sm_80")
        """,
    ),
    "code keeps its lines and comments": (
        "0.27",
        """
        from tvm import relax
        relax.matmul(                 | relax.matmul(
            a,  # left                |     a,  # left
            (b +                      |     (b +
             c),                      |      c), out_dtype=None
            out_dtype="void",  # open |       # open
        )                             | )
        """,
    ),
    "code inside code": (
        "0.27",
        """
        import tvm
        def f(g): g.buffer_map[g.buffer_map[tvm.arith]] | def f(g): tvm.sym
        """,
    ),
}


@pytest.mark.parametrize(("time", "table"), ONE_WAY.values(), ids=ONE_WAY)
def test_a_port(port, time, table):
    before, after = sides(table)
    ported = port(time, before)
    assert (ported.text, ported.unported) == (after, [])


def test_an_import_goes_when_its_uses_have(port):
    ported = port("0.27", "from tvm.tirx.stmt_functor import post_order_visit as v\nv(body, see)\n")
    first, second = ported.text.splitlines()
    assert first == "import tvm; import tvm_ffi"
    assert second.startswith("tvm_ffi.structural_walk(body, ") and "=see" in second
    assert ported.unported == []


def test_names_that_are_not_tvms_are_left_alone(port):
    text = """\
import mxnet, other
import tvm
from . import tir
from other import arith
from .tvm import nd

def f(tvm, call_tir):
    return tvm.arith, tvm.nd.array, call_tir(out_sinfo=1)

class Own:
    def __init__(self):
        self.sinfo_args = [tvm.nd for tvm in ()]

tir.Block, arith.Analyzer, nd.array, other.tvm.arith, other.call_tir(out_sinfo=1)
array = mxnet.nd.ones(1)
array.asnumpy(), other.thing.struct_info, Own().sinfo_args, other.f.buffer_map[1], array.dtype
"""
    ported = port("0.27", text)
    assert (ported.text, ported.ports) == (text, [])


def test_an_attribute_of_unknown_origin_is_ported_only_if_tvm_alone_has_it(port):
    ported = port("0.27", "import tvm\ndef f(x):\n    x.struct_info\n    x.asnumpy()\n")
    assert ported.text == "import tvm\ndef f(x):\n    x.ty\n    x.asnumpy()\n"
    [left] = ported.unported
    assert left.line == 4 and "may not be one of TVM's" in left.text


def test_each_port_is_listed_with_its_line(port):
    ported = port("0.25", "import tvm\n\ntvm.nd.array(1)\n")
    assert [(one.line, one.text) for one in ported.ports] == [
        (3, "tvm.nd.array is tvm.runtime.tensor from 2025-09")
    ]


@pytest.mark.parametrize(
    ("time", "code", "reason"),
    [
        ("0.25", "from tvm import relay", "no port for tvm.relay. Relay was removed"),
        ("0.25", "tvm.relay.var('x')", "no port for tvm.relay. Relay was removed"),
        ("0.25", "tvm.create_schedule(op)", "removed with Relay"),
        ("0.27", "tvm.tirx.SizeVar('n')", "not known to be non-negative"),
        ("0.27", "tvm.tirx.Stmts", "no known change covers it. Similar names: tvm.tirx.Stmt"),
        ("0.27", "tvm.te.Analyzer", "Similar names: tvm.sym.Analyzer"),
        ("0.27", "tvm.compile(m, level=3)", "tvm.compile takes no level="),
        ("0.27", "tvm.compile(m, f'llvm -mcpu={cpu}')", "must be rewritten by hand"),
        ("0.27", "t = 'llvm -mcpu=x'; t.split()", "must be rewritten by hand"),
        ("0.27", "pop().name_hint", "cannot be written twice"),
        ("0.25", "tvm_ffi = 1; tvm.ir.structural_equal", "the file has its own tvm_ffi"),
    ],
)
def test_what_cannot_be_ported_is_left_and_listed(port, time, code, reason):
    ported = port(time, text := f"import tvm\n{code}\n")
    [left] = ported.unported
    assert (ported.text, left.line) == (text, 2)
    assert reason in left.text


def test_a_name_that_changed_its_meaning_is_listed_in_a_source_from_the_other_side(port):
    script = "import tvm\nfrom tvm.script import {} as T\n{}\nT.allocate([4])\n"
    [left] = port("0.25", script.format("tir", "tvm.placeholder")).unported
    assert left.line == 4 and "gives a pointer" in left.text
    [left] = port("relay", script.format("tirx", "")).unported
    assert left.line == 4
    assert port("0.25", script.format("tirx", "")).unported == []


def test_a_reused_name_keeps_its_old_meaning_in_an_old_source(port):
    text = "from tvm import relax\nrelax.TensorStructInfo(), relax.TensorType()\n"
    assert port("0.25", text).text == text


def test_a_module_that_lacks_a_dependency_is_not_taken_for_gone(port):
    assert port("0.25", "from tvm.relax.torch import from_fx\n").unported == []


def test_joined_parameters_still_vary_together(port, tmp_path):
    text = """
    import tvm.testing
    word, size = tvm.testing.parameters(
        ("a", 1),  # short
        ("bb", 2),
    )
    def test_both(word, size): assert len(word) == size
    def test_one(size): assert size in (1, 2)
    """
    ported = port("0.27", text).text
    assert ported.splitlines()[2].endswith('("a", 1),  # short')
    (tmp_path / "0.27/test_it.py").write_text(ported)
    command = [sys.executable, "-m", "pytest", "-q", "test_it.py"]
    env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run(command, cwd=tmp_path / "0.27", env=env, capture_output=True, text=True)
    assert "4 passed" in done.stdout, done.stdout


def test_a_targets_options_get_their_types():
    text = "llvm -mcpu=68020 -num-cores=4 -keys=cpu --fast-math"
    code = '{"kind": "llvm", "mcpu": "68020", "num-cores": 4, "keys": ["cpu"], "fast-math": True}'
    assert targets.as_dict(text, ["llvm"]) == code
    back = targets.as_string(eval(code), ["llvm"])
    assert back == '"llvm -mcpu=68020 -num-cores=4 -keys=cpu -fast-math=1"'
    assert targets.as_dict("llvm is not there", ["llvm"]) is None
