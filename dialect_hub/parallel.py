"""Sharing the cores among threads."""

import contextlib
import functools
import os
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
    with ThreadPoolExecutor(min(available_cores(), most)) as pool:
        return list(pool.map(work, items))


@contextlib.contextmanager
def single_blas_thread() -> Iterator[None]:
    """The limit is the whole process's, so the first thread sets it and the last one lifts it."""
    with _blas_lock:
        if not _blas_users:
            _blas_limit.enter_context(_thread_pools().limit(limits=1, user_api="blas"))
        _blas_users.append(None)
    try:
        yield
    finally:
        with _blas_lock:
            _blas_users.pop()
            if not _blas_users:
                _blas_limit.close()


@functools.cache
def _thread_pools() -> Any:
    """Those of the libraries that are loaded by now. Finding them takes milliseconds."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
