"""A stand-in for TVM's passes and instruments, for what real releases do not happen to show.

It is copied into synthetic histories as `tvm/__init__.py` or `tvm_tirx/__init__.py`.
tests/real has the real thing.
"""

import json
import sys
import threading
from types import SimpleNamespace

_state = threading.local()


class Object:
    def same_as(self, other):
        return self is other


class Target:
    current = staticmethod(lambda allow_none: None)


class IRModule(Object):
    def __init__(self, words):
        self.words = list(words)

    def script(self, show_meta=False):
        return "\n".join(self.words)

    def update(self, other):
        self.words = other.words


class PassContext:
    opt_level, config = 2, {}

    def __init__(self, opt_level=2, config=None, instruments=None):
        self.instruments = instruments or []

    def __enter__(self):
        _contexts().append(self)

    def __exit__(self, *error):
        _contexts().pop()

    def override_instruments(self, instruments):
        self.instruments = instruments

    @staticmethod
    def current():
        return _contexts()[-1]


def _contexts():
    if not hasattr(_state, "contexts"):  # made in C++, so past any wrapped __init__
        _state.contexts = [object.__new__(PassContext)]
        _state.contexts[0].instruments = []
    return _state.contexts


class Pass:
    def __init__(self, name, change):
        self.info, self.change = Object(), change
        self.info.name = name

    def __call__(self, module):
        instruments = PassContext.current().instruments
        if not all(one.should_run(module, self.info) for one in instruments):
            return module
        for one in instruments:
            one.run_before_pass(module, self.info)
        module = IRModule(self.change(module.words))
        for one in instruments:
            one.run_after_pass(module, self.info)
        return module


def _instrument(cls):
    return type(cls.__name__, (cls, Object), {})


transform = SimpleNamespace(PassContext=PassContext, Pass=Pass)
sys.modules[f"{__name__}.transform"] = transform
target, runtime = SimpleNamespace(Target=Target), SimpleNamespace(Object=Object)
ir = SimpleNamespace(
    instrument=SimpleNamespace(pass_instrument=_instrument),
    structural_hash=lambda module: hash(tuple(module.words)),
    save_json=lambda module: json.dumps(module.words),
    load_json=lambda text: IRModule(json.loads(text)),
)
