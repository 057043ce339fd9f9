"""The processes that share a run under ``accelerate launch`` or ``torchrun``."""

import atexit
import functools
import os
from collections.abc import Callable
from datetime import timedelta
from typing import TypeVar

from dialect_hub.errors import DialectHubError

Result = TypeVar("Result")


class ProcessGroup:
    """One process, or several. Each of them must make the same calls in the same order."""

    def __init__(self, device: str) -> None:
        self.rank, self.size = 0, 1
        if int(os.environ.get("WORLD_SIZE", 1)) > 1:
            from accelerate import PartialState

            # Without cpu=True, each CPU process takes itself for the only one. Only small objects
            # travel, and a process may wait hours for the slowest: hence gloo and the timeout.
            state = PartialState(cpu=device == "cpu", backend="gloo", timeout=timedelta(days=7))
            self.rank, self.size = state.process_index, state.num_processes
            _leave_at_exit()

    def each(self, work: Callable[[], Result]) -> list[Result]:
        """Run on every process, and give all of them every result, or the first error."""
        if self.size == 1:
            return [work()]
        from accelerate.utils import gather_object

        try:
            outcome: tuple[Result | None, str | None] = work(), None
        except (DialectHubError, OSError) as error:
            outcome = None, str(error)
        try:
            outcomes = gather_object([outcome])
        except RuntimeError as error:
            raise DialectHubError(
                "Another process of this run has stopped. Run the same command to resume."
            ) from error
        for _, message in outcomes:
            if message is not None:
                raise DialectHubError(message)
        return [result for result, _ in outcomes]

    def first(self, work: Callable[[], Result]) -> Result:
        """Run on the first process alone, and give all of them its result."""
        return self.each(lambda: [] if self.rank else [work()])[0][0]


@functools.cache
def _leave_at_exit() -> None:
    """A thread of gloo that is still at work while Python shuts down aborts the process."""
    from accelerate import PartialState

    atexit.register(PartialState().destroy_process_group)
