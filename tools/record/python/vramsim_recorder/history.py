"""PyTorch's one history, which the recorder and the program share."""

from __future__ import annotations

import threading
import time
from typing import Any, Dict, NamedTuple

from .counts import Counters, Counts, Entry, find_moment

Snapshot = Dict[str, Any]

# PyTorch cannot change these without clearing: a full ring would come out in the wrong order, and
# the callback for annotations is added only once.
FIXED_OPTIONS = ("max_entries", "global_record_annotations")


class Reading(NamedTuple):
    snapshot: Snapshot
    counts: list[Counts]
    time_us: int


def now_us() -> int:
    return time.time_ns() // 1000


def later_than(entries: list[Entry], time_us: int) -> list[Entry]:
    return [entry for entry in entries if entry["time_us"] >= time_us]


def drop_entry_stacks(snapshot: Snapshot) -> None:
    snapshot["device_traces"] = [
        [{key: value for key, value in entry.items() if key != "frames"} for entry in entries]
        for entries in snapshot["device_traces"]
    ]


def drop_block_stacks(snapshot: Snapshot) -> None:
    for segment in snapshot["segments"]:
        for part in (segment, *segment["blocks"]):
            part["frames"] = []


class History:
    """Changes the options without losing entries, which some changes and some releases clear."""

    def __init__(self, torch: Any, counters: Counters) -> None:
        self.lock = threading.RLock()
        self.counters = counters
        self.set_options = torch.cuda.memory._record_memory_history
        self.take_snapshot = torch._C._cuda_memorySnapshot
        self.whole_snapshot = torch.cuda.memory._snapshot
        self.options: dict[str, Any] = {}
        self.saved: Reading | None = None  # from just before the last change
        self.own_snapshots: set[int] = set()  # by their number in `counters`
        self.is_calling_torch = False  # while the lock is held

    def configure(self, options: dict[str, Any]) -> None:
        """`options` are keywords of _record_memory_history."""
        with self.lock:
            if options == self.options:
                return
            if self.options:
                self.saved = self.read()
            if not self.options or any(
                options.get(name) != self.options.get(name) for name in FIXED_OPTIONS
            ):
                self.call_torch(self.set_options, None)
            self.call_torch(self.set_options, **options)
            self.options = options

    def call_torch(self, function: Any, *arguments: Any, **keywords: Any) -> Any:
        self.is_calling_torch = True
        try:
            return function(*arguments, **keywords)
        finally:
            self.is_calling_torch = False

    def read(self, programs_arguments: tuple[Any, ...] | None = None) -> Reading:
        """For the recorder, or with the arguments of the program's call for a snapshot."""
        with self.lock:
            for attempts_left in (2, 1, 0):  # again if another thread made a request meanwhile
                counts, time_us = self.counters.read(), now_us()
                if programs_arguments is None:
                    snapshot = self.call_torch(self.whole_snapshot)
                else:
                    snapshot = self.take_snapshot(*programs_arguments)
                is_final = attempts_left == 0 or counts == self.counters.read()
                self.counters.snapshots += 1
                if programs_arguments is None or not is_final:
                    self.own_snapshots.add(self.counters.snapshots)
                if is_final:
                    break
            if self.saved:
                self.put_in_front(self.saved, snapshot, counts)
            return Reading(snapshot, counts, time_us)

    def put_in_front(self, saved: Reading, snapshot: Snapshot, counts: list[Counts]) -> None:
        keep = self.options["max_entries"]
        for gpu, entries in enumerate(snapshot["device_traces"]):
            start = find_moment(entries, len(entries), saved.counts[gpu], counts[gpu])
            earlier = saved.snapshot["device_traces"][gpu]
            if start is not None and start < len(earlier):
                entries[:] = (earlier + entries[start:])[-keep:]
        if "external_annotations" in snapshot:
            later = later_than(snapshot["external_annotations"], saved.time_us)
            earlier = saved.snapshot["external_annotations"]
            snapshot["external_annotations"] = (earlier + later)[-keep:]
