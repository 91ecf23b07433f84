#!/usr/bin/env python3
"""Time cdfsort's argsort inside PyTorch and JAX programs against their own, as a Markdown table.

The PyTorch step is a matrix product, an argsort and 30 small kernels, so an argsort that waits for the GPU
delays the launches after it. cdfsort and its peer alternate on normal float32 keys, after a warm-up call
whose results must agree. Times are medians of wall time for one call in a series of calls, with the GPU idle
at both ends of the series.
"""

import argparse
import functools
from collections.abc import Callable
from typing import Any

import cdfsort
import numpy as np
from numpy.typing import NDArray
from peer_comparison import TABLE_HEADER, add_timing_arguments, compare_with_peer, write_rows

STEP_LENGTHS = [100, 2**12, 2**14, 2**16, 2**18, 2**20]
ARGSORT_LENGTHS = [100, 2**12]
SMALL_KERNEL_COUNT = 30


def generate_distinct_keys(length: int) -> NDArray[np.float32]:
    """`torch.argsort` is not stable by default, so only keys without ties have one correct order."""
    rng = np.random.default_rng(length)
    return rng.permutation(np.unique(rng.standard_normal(2 * length, np.float32)))[:length]


def benchmark_torch(device: str, reps: int) -> str:
    """Returns a description of the library and the device."""
    import torch

    is_on_gpu = device == "cuda"
    matrix = torch.randn((2048, 2048) if is_on_gpu else (64, 64), device=device)
    counters = torch.zeros(1024, device=device)

    def run_step(argsort: Callable[[Any], Any], keys: Any) -> Any:
        torch.mm(matrix, matrix)
        indices = argsort(keys)
        for _ in range(SMALL_KERNEL_COUNT):
            counters.add_(1)
        return indices

    argsorts: list[Callable[[Any], Any]] = [cdfsort.argsort, torch.argsort]
    steps: list[Callable[[Any], Any]] = [functools.partial(run_step, argsort) for argsort in argsorts]
    for name, (cdfsort_function, peer), lengths, call_count in [
        ("step", steps, STEP_LENGTHS, 30),
        ("argsort", argsorts, ARGSORT_LENGTHS, 1000),
    ]:
        for length in lengths:
            keys = torch.from_numpy(generate_distinct_keys(length)).to(device)
            compare_with_peer(
                f"PyTorch {name}, {length} float32",
                [keys] * (call_count if is_on_gpu else 1),
                cdfsort_function,
                "torch.argsort",
                peer,
                reps,
                synchronize=torch.cuda.synchronize if is_on_gpu else torch.cpu.synchronize,
            )
    return f"PyTorch {torch.__version__} on {torch.cuda.get_device_name() if is_on_gpu else 'the CPU'}"


def benchmark_jax(platform: str, log2: int, reps: int) -> str:
    """Returns a description of the library and the device."""
    import jax

    def compile_blocking(argsort: Callable[[Any], Any]) -> Callable[[Any], Any]:
        compiled = jax.jit(argsort)
        return lambda keys: compiled(keys).block_until_ready()

    device = jax.devices(platform)[0]
    keys = jax.device_put(np.random.default_rng(0).standard_normal(2**log2, np.float32), device)
    cdfsort_function, peer = map(compile_blocking, [cdfsort.argsort, jax.numpy.argsort])
    compare_with_peer(
        f"JAX argsort under jit, 2^{log2} float32", [keys], cdfsort_function, "jnp.argsort", peer, reps
    )
    return f"JAX {jax.__version__} on {device.device_kind}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cpu-only", action="store_true", help="run smaller workloads on the CPU")
    parser.add_argument("--log2", type=int, help="sort 2^LOG2 keys in JAX (default: 26, or 18 on the CPU)")
    add_timing_arguments(parser)
    arguments = parser.parse_args()
    device, default_log2 = ("cpu", 18) if arguments.cpu_only else ("cuda", 26)
    print(TABLE_HEADER)
    try:
        # JAX runs last, because it reserves most of the GPU's memory.
        torch_description = benchmark_torch(device, arguments.reps)
        jax_description = benchmark_jax(device, arguments.log2 or default_log2, arguments.reps)
    finally:
        if arguments.rows:
            write_rows(arguments.rows)
    print(f"\ncdfsort {cdfsort.__version__}, {torch_description}, {jax_description}")


if __name__ == "__main__":
    main()
