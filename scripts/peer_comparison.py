"""Times cdfsort against a peer, for the `bench-*.py` scripts: a Markdown table, and CSV rows."""

import argparse
import csv
import statistics
import time
from collections.abc import Callable
from typing import Any

TABLE_HEADER = "| workload | cdfsort, ms | peer | peer, ms | speed-up |\n|---|--:|---|--:|--:|"

# The workload, peer, cdfsort's seconds and the peer's seconds of every timed repetition.
_ROWS: list[tuple[str | float, ...]] = []


def compare_with_peer(
    workload: str,
    inputs: list[Any],
    cdfsort_function: Callable[[Any], Any],
    peer_name: str,
    peer: Callable[[Any], Any],
    reps: int,
    *,
    synchronize: Callable[[], object] = lambda: None,
) -> None:
    """Time one call for each of `inputs` in every repetition, and print the row of their mean."""
    if not bool((cdfsort_function(inputs[0]) == peer(inputs[0])).all()):
        raise SystemExit(f"{workload}: cdfsort and {peer_name} disagree")
    times: dict[Callable[[Any], Any], list[float]] = {cdfsort_function: [], peer: []}
    for _ in range(reps):
        for function, seconds in times.items():
            synchronize()
            start = time.perf_counter()
            for keys in inputs:
                function(keys)
            synchronize()
            seconds.append((time.perf_counter() - start) / len(inputs))
    _ROWS.extend((workload, peer_name, *seconds) for seconds in zip(*times.values(), strict=True))
    cdfsort_ms, peer_ms = (statistics.median(seconds) * 1e3 for seconds in times.values())
    print(
        f"| {workload} | {cdfsort_ms:.4g} | {peer_name} | {peer_ms:.4g} | {peer_ms / cdfsort_ms:.2f}x |",
        flush=True,
    )


def add_timing_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--reps", type=int, default=11, help="timed repetitions (default: 11)")
    parser.add_argument("--rows", metavar="FILE", help="also write every repetition to this CSV file")


def write_rows(path: str) -> None:
    """Write every repetition timed so far as CSV."""
    with open(path, "w", newline="", encoding="utf-8") as file:
        header = ("workload", "peer", "cdfsort_seconds", "peer_seconds")
        csv.writer(file, lineterminator="\n").writerows([header, *_ROWS])
