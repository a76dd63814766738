"""A program that imports the trainer keeps its own compiled code, and its own settings."""

import subprocess
import sys
from collections import namedtuple
from importlib import import_module

import numba

PROGRAM = """
import importlib, os, pkgutil, warnings
import numba, numpy, scipy.sparse.linalg, scipy.special, scipy.stats

def settings():
    numbas = {name: value for name, value in vars(numba.config).items() if name.isupper()}
    return dict(os.environ), list(warnings.filters), numpy.geterr(), numbas

before = settings()
for package in ("core", "embeddings", "lm"):
    for module in pkgutil.iter_modules(importlib.import_module("nearword." + package).__path__):
        if module.name != "cuda_step":
            importlib.import_module(f"nearword.{package}.{module.name}")
assert settings() == before
"""


def test_a_hosts_named_tuple_may_have_fields_named_as_the_losses_methods():
    import_module("nearword.embeddings.word2vec")
    point = namedtuple("Point", "value loss_value draw choose to_errors")(1, 2.0, 3, 4, 5)
    add = numba.njit(lambda p: p.value + p.loss_value + p.draw + p.choose + p.to_errors)
    assert add(point) == 15


def test_importing_changes_no_setting_of_the_process():
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
