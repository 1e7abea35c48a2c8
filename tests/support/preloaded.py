"""Does once, in the process that `forked` copies, what each command would do as it starts."""

import gc
import importlib
import os
import pkgutil

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # before numpy starts threads, which a fork would lose

import typer

import tvmbisect
from tvmbisect.cli import app
from tvmbisect.report.html import templates
from tvmbisect.spec.load import shipped_config

# Guest files run in the sandbox, and the cluster's modules need an optional package.
_NOT_LOADED = {"__main__", "guest", "cluster"}

for module in pkgutil.walk_packages(tvmbisect.__path__, "tvmbisect."):
    if _NOT_LOADED.isdisjoint(module.name.split(".")):
        importlib.import_module(module.name)
for name in templates().list_templates():
    templates().get_template(name)
shipped_config()
COMMAND = typer.main.get_command(app)
gc.freeze()
