"""One suite serves every array library. Those other than NumPy are behind markers."""

import os

import pytest
from array_libraries import CuPyLibrary, JaxLibrary, NumPyLibrary, TorchLibrary

# JAX would reserve three quarters of the GPU's memory in every test process.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

TORCH_CPU = pytest.param(lambda: TorchLibrary("cpu"), id="torch-cpu", marks=pytest.mark.torch)
TORCH_CUDA = pytest.param(lambda: TorchLibrary("cuda"), id="torch-cuda", marks=pytest.mark.gpu)
CUPY = pytest.param(CuPyLibrary, id="cupy", marks=pytest.mark.gpu)
JAX_CPU = pytest.param(lambda: JaxLibrary("cpu"), id="jax-cpu", marks=pytest.mark.jax)
JAX_CUDA = pytest.param(lambda: JaxLibrary("cuda"), id="jax-cuda", marks=pytest.mark.gpu)


@pytest.fixture(
    params=[pytest.param(NumPyLibrary, id="numpy"), TORCH_CPU, TORCH_CUDA, CUPY, JAX_CPU, JAX_CUDA]
)
def library(request):
    return request.param()


@pytest.fixture(params=[TORCH_CPU, TORCH_CUDA])
def torch_library(request):
    return request.param()


@pytest.fixture(params=[TORCH_CUDA, CUPY])
def gpu_library(request):
    return request.param()


@pytest.fixture(params=[JAX_CPU, JAX_CUDA])
def jax_library(request):
    return request.param()
