"""Finds a moment in the history by how many entries of each kind came before it.

Unlike a time, that is exact: memory_stats() counts the entries. It also holds once the oldest
entries have been dropped.
"""

from __future__ import annotations

import collections
from typing import Any, Counter, Dict

Counts = Counter[str]
Entry = Dict[str, Any]

REQUESTS = ("alloc", "free_requested", "oom")
COUNTED_AS = {"segment_map": "segment_alloc", "segment_unmap": "segment_free"}
PLAIN_COUNTERS = {
    "oom": "num_ooms",
    "segment_alloc": "num_device_alloc",  # from PyTorch 2.3, like the next
    "segment_free": "num_device_free",
    "retry": "num_alloc_retries",
    "rejection": "num_oom_rejections",  # from 2.12
}


def count_requests(counts: Counts) -> int:
    return sum(counts[kind] for kind in REQUESTS)


def find_moment(entries: list[Entry], end: int, then: Counts, now: Counts) -> int | None:
    """The index of the first entry after `then`, where entries[:end] lead up to `now`.

    None if requests since then are missing.
    """
    left = now - then
    requests = count_requests(left)
    while end > 0:
        action: str = entries[end - 1]["action"]
        kind = COUNTED_AS.get(action, action)
        if requests == 0 and left[kind] <= 0 and (kind in now or kind in REQUESTS):
            break
        requests -= kind in REQUESTS
        left[kind] -= 1
        end -= 1
    return end if requests == 0 else None


class Counters:
    """PyTorch's counters of each GPU, as if the program never reset them."""

    def __init__(self, native: Any) -> None:
        self.native = native
        self.forgotten: dict[int, Counts] = collections.defaultdict(collections.Counter)
        self.snapshots = 0  # each leaves an entry on every GPU

    def read_since_reset(self, gpu: int) -> Counts:
        stats = self.native._cuda_memoryStats(gpu)
        counts = collections.Counter(
            {kind: stats[name] for kind, name in PLAIN_COUNTERS.items() if name in stats}
        )
        counts["alloc"] = stats["allocation"]["all"]["allocated"]
        counts["free_requested"] = stats["allocation"]["all"]["freed"]
        counts["free_completed"] = stats["active"]["all"]["freed"]
        return counts

    def note_reset(self, gpu: int) -> None:
        self.forgotten[gpu].update(self.read_since_reset(gpu))

    def read(self) -> list[Counts]:
        gpus = [self.read_since_reset(gpu) for gpu in range(self.native._cuda_getDeviceCount())]
        for gpu, counts in enumerate(gpus):
            counts.update(self.forgotten[gpu], snapshot=self.snapshots)
        return gpus
