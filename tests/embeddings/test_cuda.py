import os
import subprocess
import sys
import threading
from pathlib import Path
from unittest.mock import DEFAULT, MagicMock

import numpy as np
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


@pytest.mark.parametrize(
    ("columns", "targets", "cbow"), [(104, 6, False), (304, 16, False), (512, 1001, True)]
)
def test_the_kernel_compiles_to_ptx_with_its_arrays_in_registers(cuda, columns, targets, cbow):
    from nearword.embeddings.cuda_step import make_kernel

    matrix, whole = types.float32[:, ::1], types.int64
    text = types.uint32[::1], whole[::1]
    flat = types.float32[::1]
    tables = flat, flat, matrix, flat, types.uint32[:, ::1]
    signature = types.void(*text, *tables, whole, whole, types.float32, whole, types.float64[::1])
    ptx, _ = cuda.compile_ptx(
        make_kernel(columns, targets, cbow), signature, fastmath=True, cc=(9, 0)
    )
    assert ".entry" in ptx and "shfl.sync.bfly" in ptx and "add.f32" in ptx
    assert ".local" not in ptx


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


@pytest.fixture
def mocked(cuda, monkeypatch):
    """A driver that does nothing, whose current device is not the first."""
    driver = MagicMock()
    driver.to_device.return_value.copy_to_host.return_value = np.ones(2)
    monkeypatch.setattr("nearword.embeddings.cuda.find_gpu", lambda: driver)
    monkeypatch.setattr("nearword.embeddings.cuda_step.compiled", MagicMock())
    return driver


def train_in_two_threads():
    train_words(["a b c d"] * 5000, TrainingOptions(device="cuda", epochs=1))


def test_each_thread_works_on_the_callers_device(mocked):
    thread, devices = threading.local(), []
    mocked.gpus.current.__enter__.side_effect = lambda: setattr(thread, "device", 1)
    mocked.stream.side_effect = lambda: devices.append(getattr(thread, "device", 0)) or DEFAULT
    train_in_two_threads()
    assert set(devices) == {1} and not hasattr(thread, "device")


@pytest.mark.parametrize("call", ["to_device", "stream"])
def test_a_drivers_error_is_one_line(mocked, call):
    from numba.cuda.cudadrv.driver import CudaAPIError

    getattr(mocked, call).side_effect = CudaAPIError(2, "cuMemAlloc:\nCUDA_ERROR_OUT_OF_MEMORY")
    with pytest.raises(NearwordError, match=r"\A--device cuda failed.*OUT_OF_MEMORY.*cpu.\Z"):
        train_in_two_threads()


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
