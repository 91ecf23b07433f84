#!/usr/bin/env python3
"""Time cdfsort's Python module against NumPy, CuPy and PyTorch as a Markdown table.

cdfsort and its peer alternate on the same inputs, after a warm-up call whose results must agree. Times are
medians of wall time, with the GPU idle at both ends, and include allocating the result.
"""

import argparse
import functools
import os

import cdfsort
import numpy as np
from peer_comparison import TABLE_HEADER, add_timing_arguments, compare_with_peer, write_rows


def arrange_keys(keys):
    """Return `keys` in each of the orders for which argsort is timed, by name."""
    half, head = len(keys) // 2, len(keys) - len(keys) // 100
    return {
        "random": keys,
        "sorted": np.sort(keys),
        "reversed": np.sort(keys)[::-1].copy(),
        "two runs": np.concatenate([np.sort(keys[:half]), np.sort(keys[half:])]),
        "1% appended": np.concatenate([np.sort(keys[:head]), keys[head:]]),
    }


def benchmark_cpu(reps):
    rng = np.random.default_rng(0)
    threads = f"threads: {os.environ.get('RAYON_NUM_THREADS', 'all')}"
    keys = rng.normal(size=10**7)
    # A short array is sorted among many others, so that the branch predictor cannot learn it. One key
    # needs no sorting, so its time is what a call adds.
    for length in [10**7, 10**5, 1000, 100, 1]:
        inputs = list(keys[: min(length * 2000, max(length, 10**6))].reshape(-1, length))
        compare_with_peer(
            f"NumPy sort, {length} float64, {threads}", inputs, cdfsort.sort, "numpy.sort", np.sort, reps
        )
    stable_argsort = functools.partial(np.argsort, kind="stable")
    for unordered_keys in [keys[: 10**6], rng.integers(2**31, size=10**6, dtype="int32")]:
        for order, ordered_keys in arrange_keys(unordered_keys).items():
            workload = f"NumPy argsort, {len(ordered_keys)} {ordered_keys.dtype}, {order}, {threads}"
            compare_with_peer(
                workload, [ordered_keys], cdfsort.argsort, "numpy.argsort (stable)", stable_argsort, reps
            )


def benchmark_gpu(log2, reps):
    import cupy
    import torch

    torch_argsort = functools.partial(torch.argsort, stable=True)
    for dtype in ["float64", "float32"]:
        keys = cupy.random.default_rng(0).standard_normal(2**log2, dtype=dtype)
        tensor = torch.from_dlpack(keys)
        for library, array, cdfsort_function, peer_name, peer in [
            ("CuPy", keys, cdfsort.sort, "cupy.sort", cupy.sort),
            ("CuPy", keys, cdfsort.argsort, "cupy.argsort", cupy.argsort),
            ("PyTorch", tensor, cdfsort.sort, "torch.sort (makes indices too)", lambda x: x.sort().values),
            ("PyTorch", tensor, cdfsort.argsort, "torch.argsort (stable)", torch_argsort),
        ]:
            workload = f"{library} {cdfsort_function.__name__}, 2^{log2} {dtype}"
            compare_with_peer(
                workload, [array], cdfsort_function, peer_name, peer, reps, synchronize=torch.cuda.synchronize
            )
            cupy.get_default_memory_pool().free_all_blocks()
            torch.cuda.empty_cache()
    print(f"\n{torch.cuda.get_device_name()}, CuPy {cupy.__version__}, PyTorch {torch.__version__}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cpu-only", action="store_true", help="leave out CuPy and PyTorch")
    parser.add_argument("--log2", type=int, default=28, help="sort 2^LOG2 keys on the GPU (default: 28)")
    add_timing_arguments(parser)
    arguments = parser.parse_args()
    print(f"cdfsort {cdfsort.__version__}, NumPy {np.__version__}, {os.cpu_count()} logical CPUs\n")
    print(TABLE_HEADER)
    benchmark_cpu(arguments.reps)
    if not arguments.cpu_only:
        benchmark_gpu(arguments.log2, arguments.reps)
    if arguments.rows:
        write_rows(arguments.rows)


if __name__ == "__main__":
    main()
