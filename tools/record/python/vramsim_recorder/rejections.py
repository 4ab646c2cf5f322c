"""Requests that throw_on_cudamalloc_oom rejects.

PyTorch writes no entry for one and calls no observer. It only counts it, and raises the error.
"""

from __future__ import annotations

import collections
import contextlib
import re
import sys
import traceback
from typing import Any, Callable

from .counts import Counters, Counts, Entry, find_moment
from .history import now_us
from .patches import Patches

MESSAGE = re.compile(r"preemptively rejected.*Requested size: (\d+\.\d\d) ([MG])iB")
UNITS = {"M": 1 << 20, "G": 1 << 30}
SEGMENT_STEP = 2 << 20


def largest_segment_shown_as(number: str, unit: str) -> int:
    """The message has two decimals. A smaller guess might fit in a replay."""
    return int((float(number) + 0.005) * UNITS[unit]) // SEGMENT_STEP * SEGMENT_STEP


def program_stack() -> list[dict[str, Any]]:
    return [
        {"filename": frame.f_code.co_filename, "line": line, "name": frame.f_code.co_name}
        for frame, line in traceback.walk_stack(sys._getframe())
        if frame.f_globals.get("__package__") != __package__
    ]


class Rejections:
    def __init__(self, cuda: Any, counters: Counters) -> None:
        self.cuda = cuda
        self.counters = counters
        self.by_gpu: dict[int, list[tuple[Counts, Entry]]] = collections.defaultdict(list)

    def watch(self, patches: Patches, after_each: Callable[[], None]) -> None:
        def note_error(error: BaseException, *arguments: Any, **keywords: Any) -> None:
            match = MESSAGE.search(str(error))
            if match and self.note(largest_segment_shown_as(*match.groups())):
                after_each()

        patches.before(self.cuda.OutOfMemoryError, "__init__", note_error)

    def note(self, size: int) -> bool:
        """False for a copy of an earlier error."""
        for gpu, counts in enumerate(self.counters.read()):
            known = self.by_gpu[gpu]
            if counts["rejection"] > (known[-1][0]["rejection"] if known else 0):
                known.append((counts, self.make_entry(gpu, size)))
                return True
        return False

    def make_entry(self, gpu: int, size: int) -> Entry:
        entry = {"action": "oom", "size": size, "time_us": now_us(), "frames": program_stack()}
        entry["pool_id"] = (0, 0)  # the error does not say; it is the default pool's as a rule
        with contextlib.suppress(RuntimeError):  # after a failed kernel, every CUDA call fails
            entry["stream"] = self.cuda.current_stream(gpu).cuda_stream
            entry["device_free"] = self.cuda.mem_get_info(gpu)[0]
        return entry

    def merge(self, entries: list[Entry], gpu: int, now: Counts) -> list[Entry]:
        """The entries of a GPU up to `now`, with an `oom` for each rejection among them."""
        backward: list[Entry] = []
        end = len(entries)
        for then, rejection in reversed(self.by_gpu[gpu]):
            start = find_moment(entries, end, then, now)
            if start is None:
                break
            backward += [*reversed(entries[start:end]), rejection]
            end, now = start, then
        return entries[:end] + backward[::-1]
