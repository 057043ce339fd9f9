"""Sharing the cores among threads."""

import contextlib
import functools
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_blas_lock, _blas_limit, _blas_users = threading.Lock(), contextlib.ExitStack(), list[None]()


@functools.cache
def available_cores() -> int:
    """This process's share of the cores that it may use."""
    from joblib import cpu_count

    return max(1, int(cpu_count()) // int(os.environ.get("LOCAL_WORLD_SIZE", 1)))


def in_threads(
    work: Callable[[Item], Result], items: Sequence[Item], most: int = 8
) -> list[Result]:
    """``map``, in up to ``most`` threads. NumPy, SciPy and Arrow release the GIL as they work."""
    if len(items) < 2:
        return [work(item) for item in items]
    workers = min(available_cores(), most, len(items))
    with limit_blas(available_cores() // workers), ThreadPoolExecutor(workers) as pool:
        return list(pool.map(work, items))


@contextlib.contextmanager
def limit_blas(threads: int = 1) -> Iterator[None]:
    """Let BLAS use at most this many threads. Spare ones spin on cores that other work needs.

    The limit is the whole process's, so the first thread sets it and the last one lifts it.
    """
    with _blas_lock:
        if not _blas_users:
            pools = _blas_pools(len(sys.modules))
            threads = min([threads, *(pool["num_threads"] for pool in pools.info())])
            _blas_limit.enter_context(pools.limit(limits=threads))
        _blas_users.append(None)
    try:
        yield
    finally:
        with _blas_lock:
            _blas_users.pop()
            if not _blas_users:
                _blas_limit.close()


@functools.lru_cache(1)
def _blas_pools(_modules: int) -> Any:
    """Finding them takes milliseconds, so it is done again only after an import."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
