import os
import subprocess
import sys
from pathlib import Path

import pytest
from numba import types

from nearword.embeddings.options import TrainingOptions
from nearword.embeddings.training import train_words
from nearword.errors import NearwordError


@pytest.fixture
def cuda():
    pytest.importorskip("numba_cuda", reason="needs the gpu extra")
    from numba import cuda

    return cuda


@pytest.mark.parametrize(("columns", "cbow"), [(128, False), (512, True)])
def test_the_kernel_compiles_to_ptx(cuda, columns, cbow):
    from nearword.embeddings.cuda_step import make_kernel

    matrix, whole = types.float32[:, ::1], types.int64
    text = types.uint32[::1], whole[::1]
    flat = types.float32[::1]
    tables = flat, flat, matrix, flat, types.uint32[:, ::1]
    signature = types.void(*text, *tables, whole, types.float32, whole, types.float64[::1])
    ptx, _ = cuda.compile_ptx(make_kernel(columns, 6, cbow), signature, fastmath=True, cc=(9, 0))
    assert ".entry" in ptx and "shfl.sync.bfly" in ptx and "add.f32" in ptx


@pytest.mark.parametrize("simulated", ["1", "0"])
def test_steps_agree_with_the_cpu(cuda, simulated):
    if simulated == "0" and not cuda.is_available():
        pytest.skip("needs a GPU")
    script = [sys.executable, str(Path(__file__).with_name("cuda_steps.py"))]
    environment = {
        **os.environ,
        "NUMBA_ENABLE_CUDASIM": simulated,
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    done = subprocess.run(script, env=environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr


def unread():
    raise AssertionError("the text was read before the device was checked")
    yield


def test_no_gpu_is_one_line(cuda):
    if cuda.is_available():
        pytest.skip("this machine has a GPU")
    with pytest.raises(NearwordError, match=r"\A--device cuda found no NVIDIA GPU.*\Z"):
        train_words(unread(), TrainingOptions(device="cuda"))


def test_no_extra_is_one_line(monkeypatch):
    monkeypatch.setitem(sys.modules, "numba_cuda", None)
    with pytest.raises(NearwordError, match=r"\A--device cuda needs the 'gpu' extra.*\Z"):
        train_words(unread(), TrainingOptions(device="cuda"))
