"""How many cores a process should use."""

import functools
import os


@functools.cache
def own_cores() -> int:
    """This process's share of the cores that it may use."""
    from joblib import cpu_count

    return max(1, int(cpu_count()) // int(os.environ.get("LOCAL_WORLD_SIZE", 1)))
