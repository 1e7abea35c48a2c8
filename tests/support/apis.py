"""Stand-ins for TVM's Python API at four times. They have the names, and do next to nothing."""

_TARGET = """
class Target:
    def __init__(self, target, host=None):
        assert {takes_strings} or not isinstance(target, str) or " " not in target
"""
_CONFIGS = """
class PassContext:
    list_configs = staticmethod(lambda: {configs})
"""
_OP = """
class Op:
    get = staticmethod(lambda name: {{"{prefix}.exp": 1}}[name])
class IRModule: ...
"""

RELAY = {
    "tvm/__init__.py": """
from . import ir, runtime, target, te, tir, transform
from .ir import IRModule
from .runtime import ndarray as nd
def cpu(index=0): ...
def build(inputs, args=None, target=None): ...
""",
    "tvm/ir/__init__.py": _OP.format(prefix="tir") + "def structural_equal(a, b): ...",
    "tvm/relay.py": "def var(name): ...",
    "tvm/relax.py": "class Function: ...\ndef build(mod, target=None): return 'relax'",
    "tvm/arith.py": "class Analyzer: ...",
    "tvm/te.py": "def placeholder(shape): ...\ndef create_schedule(ops): ...",
    "tvm/target.py": _TARGET.format(takes_strings=True),
    "tvm/transform.py": _CONFIGS.format(configs=["tir.Simplify", "tir.LoopPartition"]),
    "tvm/runtime/__init__.py": "class Module:\n    def get_source(self): ...",
    "tvm/runtime/ndarray.py": """
class NDArray:
    def numpy(self): ...
def array(values, device=None): ...
def empty(shape): ...
""",
    "tvm/tir/__init__.py": """
class Var:
    def __init__(self, name, dtype): self.dtype = dtype
    def __add__(self, other): return self
class Block: ...
class Allocate: ...
class Schedule:
    def get_block(self, name): ...
""",
    "tvm/script/__init__.py": "",
    "tvm/script/tir.py": """
def prim_func(func=None, private=False): ...
def block(name): ...
def alloc_buffer(shape, dtype): ...
def allocate(extents): ...
""",
    "tvm/contrib/__init__.py": "",
    "tvm/contrib/cc.py": "def create_shared(): ...",
    "tvm/contrib/download.py": "def download(): ...",
}

V25 = {
    "tvm_ffi/__init__.py": "def structural_equal(a, b): ...\ndef structural_walk(root, visit): ...",
    "tvm/__init__.py": """
from . import arith, ir, relax, runtime, target, te, tirx, transform
from .ir import IRModule
def cpu(index=0): ...
def compile(mod, target=None): ...
def device(name, index=0): ...
""",
    "tvm/ir/__init__.py": _OP.format(prefix="tirx"),
    "tvm/arith.py": "class Analyzer: ...",
    "tvm/te.py": "def placeholder(shape): ...",
    "tvm/target.py": _TARGET.format(takes_strings=False),
    "tvm/transform.py": _CONFIGS.format(configs=["tirx.StmtSimplify", "s_tir.LoopPartition"]),
    "tvm/runtime/__init__.py": """
class Module:
    def inspect_source(self): ...
class Tensor:
    def numpy(self): ...
def tensor(values, device=None): ...
def empty(shape): ...
""",
    "tvm/tirx/__init__.py": """
from . import stmt_functor
class Var:
    def __init__(self, name, dtype): self.dtype = dtype
    def __add__(self, other): return self
class SizeVar: ...
class Buffer: ...
def ret(value): ...
class SBlock: ...
class DeclBuffer: ...
class PrimFunc:
    buffer_map = {}
def build(mod, target=None): ...
""",
    "tvm/tirx/stmt_functor.py": "def post_order_visit(stmt, visit): ...",
    "tvm/s_tir.py": "class Schedule:\n    def get_sblock(self, name): ...",
    "tvm/relax/__init__.py": """
class StructInfo: ...
class TensorStructInfo: ...
class TensorType: ...
class Var:
    struct_info = None
def call_tir(function, arguments, out_sinfo): ...
""",
    "tvm/relax/torch.py": "import a_framework_that_is_not_installed",
    "tvm/script/__init__.py": "",
    "tvm/script/tirx.py": """
def prim_func(func=None, private=False, s_tir=False): ...
def sblock(name): ...
def alloc_buffer(shape, dtype): ...
def sblock_alloc_buffer(shape, dtype): ...
def allocate(extents): ...
def Buffer(shape, dtype): ...
def evaluate(value): ...
def ret(value): ...
""",
    "tvm/contrib/__init__.py": "",
    "tvm/contrib/download.py": "def download(): ...",
    "tvm/support/__init__.py": "",
    "tvm/support/cc.py": "def create_shared(): ...",
}

_SINCE_0_26 = """
class Var:
    def __init__(self, name, ty=None): self.ty = ty
    def __add__(self, other): return self
"""
V27 = {path: text for path, text in V25.items() if "arith" not in path and "functor" not in path}
V27 |= {
    "tvm/__init__.py": V25["tvm/__init__.py"].replace("arith", "sym")
    + "def device(name, index=0): assert name != 'llvm'\n"
    + "def device_from_target(target, index=0): ...",
    "tvm/script/__init__.py": "def from_source(text): ...",
    "tvm/sym.py": "class Analyzer: ...",
    "tvm/ir/__init__.py": _OP.format(prefix="tirx")
    + _SINCE_0_26
    + "class PrimType: ...\nclass TensorRegion: ...\ndef is_prim_expr(value): ...",
    "tvm/te.py": """
from .ir import PrimType
class placeholder:
    def __init__(self, shape): self.dtype = PrimType()
""",
    "tvm/script/tirx.py": V25["tvm/script/tirx.py"].replace("def ret(", "def Return("),
    "tvm/tirx/__init__.py": """
from ..ir import Var
class Stmt: ...
class BufferType: ...
Buffer = Var
def is_buffer_var(value): ...
def decl_buffer(shape): ...
def exp(value): ...
class PrimFunc: ...
def build(mod, target=None): ...
""",
    "tvm/relax/__init__.py": """
class TensorType: ...
class Var:
    ty = None
def call_tir(function, arguments, out_ty): ...
def matmul(a, b, out_dtype=None): ...
""",
    "tvm/testing.py": """
import pytest
def parameter(*values):
    return pytest.fixture(lambda request: request.param, params=values)
""",
}

SPLIT = {
    "tvm_ffi/__init__.py": "",
    "tvm/__init__.py": "from . import relax",
    "tvm/relax.py": "class Var:\n    ty = None",
    "tvm_tirx/__init__.py": "from . import ir, tirx\nfrom .ir import IRModule",
    "tvm_tirx/ir.py": _OP.format(prefix="tirx") + _SINCE_0_26,
    "tvm_tirx/tirx.py": "class Function: ...\ndef compile(mod, target=None): ...",
    "tvm_tirx/script/__init__.py": "",
    "tvm_tirx/script/tirx.py": "def function(func=None): ...\ndef Tensor(shape, dtype): ...",
}
