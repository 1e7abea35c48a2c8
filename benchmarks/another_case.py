# The C backend must forget a function's Let bindings when it starts on the next function.
import tvm
from tvm import tirx

x = tirx.Var("x", "int32")
functions = {f"f{n}": tirx.PrimFunc([], tirx.Evaluate(tirx.Let(x, n, x))) for n in (1, 2)}
tvm.get_global_func("target.build.c")(tvm.IRModule(functions), tvm.target.Target("c"))
