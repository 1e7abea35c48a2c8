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
        c = {"tir.Simplify": 1, "tir.x": 1}    | c = {"tirx.StmtSimplify": 1, "tirx.x": 1}
        c['tir.LoopPartition'] = 1             | c['s_tir.LoopPartition'] = 1
        tvm.transform.PassContext(config=c)
        f.with_attr("tir.x", f.attrs["tir.b"]) | f.with_attr("tirx.x", f.attrs["tirx.b"])
        tvm.cpu().save("tir.so", "tirx.so")
        tvm.ir.Op.get("tir.exp")               | tvm.ir.Op.get("tirx.exp")
        open("tir.txt"), {"tirade.x": 1}
        """,
    ),
    "returns, buffers and regions": (
        "0.25",
        "0.27",
        """
        import tvm.script.tirx as T
        from tvm import tirx
        @T.prim_func(s_tir=True)
        def f(): T.evaluate(T.ret(1))  | def f(): T.Return(1)
        f.body.block.reads[0].buffer   | f.body.block.reads[0].source
        isinstance(x, tirx.Buffer)     | tirx.is_buffer_var(x)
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
    "a relative star import stays": ("0.27", "from .own import *\nfrom ..own.more import *"),
    "a loose expression keeps together": (
        "0.27",
        """
        import tvm
        tvm.tirx.PrimFunc().buffer_map[a or b].shape | (a or b).shape
        f.buffer_map[f.params[0]]                    | f.params[0]
        """,
    ),
    "a device is made from what is compiled for": (
        "0.27",
        """
        import tvm
        def f(target):
            tvm.compile(m, target)
            tvm.device(target, 0)  |     tvm.device_from_target(target, 0)
        """,
    ),
    "a variable is TIR's if it has a dtype": (
        "0.25",
        """
        import tvm
        tvm.ir.Var("n", "int32") | tvm.tirx.Var("n", "int32")
        """,
    ),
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
    "a tensor's dtype becomes text only for numpy": (
        "0.27",
        """
        import numpy as np
        from tvm import te
        A = te.placeholder((4,))
        np.ones(4).astype(A.dtype)       | np.ones(4).astype(str(A.dtype))
        np.ones(4, dtype=A.dtype)        | np.ones(4, dtype=str(A.dtype))
        own(A.dtype), np.ones(4, str(A.dtype)), np.ones(4, np.ones(1).dtype)
        """,
    ),
    "what may be a scalar is asked for its kind, and what is known to be none stays": (
        "0.27",
        """
        import tvm
        y = tvm.tirx.exp(x)
        y.dtype   | (lambda x: x.ty if tvm.ir.is_prim_expr(x) else x)(y).dtype
        y.ty.dtype, y.buffer.dtype, tvm.tirx.decl_buffer((4,)).dtype, x.dtype
        """,
    ),
    "origins are followed through unpacking and operators": (
        "0.27",
        """
        import tvm
        i, own = tvm.tirx.Var("i"), Own()
        *_, last, _ = Own(), tvm.tirx.Var("i"), Own(), Own()
        i.dtype, own.dtype, last.dtype  | i.ty.dtype, own.dtype, last.dtype
        (-i > 1).dtype, (i > own).dtype | (-i > 1).ty.dtype, (i > own).dtype
        """,
    ),
    "code inside code": (
        "0.27",
        """
        import tvm
        g = tvm.tirx.PrimFunc()
        g.buffer_map[g.buffer_map[tvm.arith]] | tvm.sym
        """,
    ),
}


@pytest.mark.parametrize(("time", "table"), ONE_WAY.values(), ids=ONE_WAY)
def test_a_port(port, time, table):
    before, after = sides(table)
    ported = port(time, before)
    assert (ported.text, ported.unported) == (after, [])


def test_an_import_goes_when_its_uses_have(port):
    ported = port("0.27", "from tvm.relax import PrimStructInfo as P\nP('int8')\n")
    assert (ported.text, ported.unported) == ("import tvm\ntvm.ir.PrimType('int8')\n", [])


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


def test_only_tvmscripts_decorators_make_a_definition_tvms(port):
    before, after = sides(
        """
        import tvm.script.tirx as T, tvm
        @T.prim_func
        def f(): T.ret(1)   | def f(): T.Return(1)
        @tvm.compile
        def g(): ...
        f.buffer_map[a]     | a
        g.buffer_map[a]
        """
    )
    ported = port("0.27", before)
    assert (ported.text, [one.line for one in ported.unported]) == (after, [7])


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
        ("0.27", "print(tvm.script.tirx.ret(1))", "tvm.script.tirx.ret is not in this revision"),
        ("0.27", "tvm.tirx.Stmts", "no known change covers it. Similar names: tvm.tirx.Stmt"),
        ("0.27", "tvm.te.Analyzer", "Similar names: tvm.sym.Analyzer"),
        ("0.27", "tvm.compile(m, level=3)", "tvm.compile takes no level="),
        ("0.27", "tvm.compile(m, f'llvm -mcpu={cpu}')", "must be rewritten by hand"),
        ("0.27", "t = 'llvm -mcpu=x'; t.split()", "must be rewritten by hand"),
        ("0.27", "tvm.tirx.stmt_functor.post_order_visit(s, f)", "also visits buffers"),
        ("0.25", "t = 'llvm -mcpu=x'; tvm.device(t)", "must be rewritten by hand"),
        ("0.27", "print('llvm -mcpu=x')", "must be rewritten by hand"),
        ("0.27", "t = 'llvm -mcpu=x'; tvm.compile(m, t); own(t)", "must be rewritten by hand"),
        ("0.27", "def f(t='llvm -mcpu=x'): return 'llvm' in t", "must be rewritten by hand"),
        ("0.27", "times = {'tir.total': 1}", 'must become "tirx.total" if it is meant for TVM'),
        ("0.27", "op.name == 'tir.exp'", 'must become "tirx.exp" if it is meant for TVM'),
        ("0.27", "tvm.cpu().save('tir.log')", "if it is meant for TVM"),
        ("0.27", "def f(own): return own.buffer_map['a']", "may not be one of TVM's"),
        ("0.27", "def f(norm): return norm.var.dtype", "may not be one of TVM's"),
        ("0.27", "def f(target): return tvm.device(target)", "only a device's name"),
        ("0.25", "tvm.ir.Var('x', kind)", "tvm.ir.Var is not in this revision"),
        ("0.27", "with raises(AttributeError): tvm.arith", "to tell versions apart"),
        ("0.27", "from tvm.sym import *", "Not checked: the names that this import"),
        ("0.27", "getattr(tvm, 'arith')", "Not checked: the name that getattr looks for in tvm"),
        ("0.27", "hasattr(x, 'struct_info')", "Not checked: hasattr for .struct_info"),
        ("0.27", "importlib.import_module('tvm.arith')", "Not checked: tvm.arith"),
        ("0.27", "tvm.script.from_source(text)", "Not checked: the TVMScript"),
        ("0.27", "text = '@T.prim_func\\ndef f(): ...'", "Not checked: the TVMScript"),
        ("0.27", "from tvm import te; te = 1", "Not checked: the uses of te"),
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


@pytest.mark.parametrize(
    ("time", "other", "reason"),
    [
        ("0.25", "relax.TensorStructInfo()", None),
        ("0.25", "tvm.tir.Var", None),
        ("0.25", "", "must become tvm.relax.TensorStructInfo if this file is written for 0.26"),
        ("0.25", "tvm.tir.Var, relax.Var().ty", "must become tvm.relax.TensorStructInfo if"),
        ("0.27", "", None),
        ("0.27", "relax.TensorStructInfo()", "has another meaning in this revision"),
        ("0.27", "relax.Var().struct_info", "has another meaning in this revision"),
    ],
)
def test_a_reused_name_is_left_unless_the_source_shows_its_meaning(port, time, other, reason):
    ported = port(time, f"import tvm; from tvm import relax\nrelax.TensorType()\n{other}\n")
    assert ported.text.splitlines()[1] == "relax.TensorType()"
    found = [(one.line, reason in one.text) for one in ported.unported]
    assert found == ([(2, True)] if reason else [])


def test_a_star_import_is_ported_and_listed(port):
    ported = port("0.27", "from tvm.arith import *\n")
    assert (ported.text, [one.line for one in ported.unported]) == ("from tvm.sym import *\n", [1])


def test_what_is_only_read_or_printed_needs_no_check(port):
    text = '''
    """@T.prim_func"""
    import os, tvm
    tvm.script.from_source(f.script()), getattr(os, "arith"), getattr(f, "body")
    '''
    assert port("0.27", text).unported == []


def test_code_that_tells_versions_apart_is_left_and_listed(port):
    before, after = sides(
        """
        try:
            import tvm                        |     import tvm; import tvm_ffi
            from tvm import tir
            tvm.tir.Schedule
            is_old = True
        except (ImportError, OSError):
            is_old = False
        tvm.ir.structural_equal               | tvm_ffi.structural_equal
        try: tvm.nd.array(1)                  | try: tvm.runtime.tensor(1)
        except Exception: raise ImportError
        """
    )
    ported = port("0.25", before)
    assert (ported.text, {one.line for one in ported.unported}) == (after, {3, 4})


def test_no_quotes_are_put_into_an_f_string(port):
    ported = port("0.27", 'import tvm\nf"{x.struct_info.dtype}"\n')
    assert ported.text == 'import tvm\nf"{x.ty.dtype}"\n'
    assert ["end this f-string" in one.text for one in ported.unported] == [True]


def test_compile_still_takes_both_relax_and_tir_before_it_existed(port, tmp_path):
    text = """
    import tvm
    from tvm import relax
    for functions in ({"f": relax.Function()}, {"f": "TIR"}):
        mod = type("Module", (), {"functions": functions})
        print(tvm.compile(mod, "llvm"))
    """
    ported = port("relay", text)
    command = [sys.executable, "-S", "-c", ported.text]
    assert subprocess.check_output(command, cwd=tmp_path / "relay").split() == [b"relax", b"None"]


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


def test_a_version_check_with_a_broad_handler_is_listed_and_left(port):
    check = "try:\n    from tvm.arith import Analyzer\nexcept Exception:\n    Analyzer = None\n"
    ported = port("0.27", check)
    assert (ported.text, [note.line for note in ported.unported]) == (check, [2])
    work = (
        "import tvm\ntry:\n    tvm.arith.Analyzer()\nexcept Exception as error:\n    print(error)\n"
    )
    assert "tvm.sym.Analyzer()" in port("0.27", work).text
