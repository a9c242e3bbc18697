"""Runs work on several cores. NumPy, polars and pyarrow release the GIL while they compute."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

_MAX_THREADS = 4
_MIN_THREADED_CELLS = 500_000


def map_in_threads[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], cell_count: int
) -> list[Result]:
    """Return `function` of each item, in order. Threads are started only if the job's `cell_count` repays them."""
    if cell_count < _MIN_THREADED_CELLS:
        return list(map(function, items))
    with ThreadPoolExecutor(min(_MAX_THREADS, os.cpu_count() or 1)) as pool:
        return list(pool.map(function, items))
