"""Records from a start to a stop, and adds to the snapshot what PyTorch leaves out."""

from __future__ import annotations

import collections
import contextlib
import inspect
import sys
import weakref
from typing import Any, Callable

from .counts import Counters, Counts, count_requests, find_moment
from .history import History, Snapshot, drop_block_stacks, drop_entry_stacks, later_than, now_us
from .patches import Patches
from .program_history import Options, ProgramHistory
from .rejections import Rejections

FORMAT_VERSION = 1


class NoHistoryError(RuntimeError):
    """PyTorch uses an allocator that keeps none."""


class Recorder:
    """Records once. A history that is on when it is made keeps its options, and is only read.

    `stacks` is "python", "all" or "none". `on_oom` is called before the program gets the error.
    """

    def __init__(
        self,
        torch: Any,
        stacks: str = "python",
        max_entries: int = sys.maxsize,
        on_oom: Callable[[], None] = lambda: None,
    ) -> None:
        self.torch = torch
        self.on_oom = on_oom
        # Not context="all": gathering a stack in a free clears a pending Python exception, and
        # activation checkpointing frees tensors while one is pending.
        context = None if stacks == "none" else "alloc"
        self.options = Options("all", context, "all" if stacks == "all" else "python", max_entries)
        self.is_recording = False
        self.start_counts: list[Counts] = []
        self.start_us = 0

        self.patches = Patches()
        self.counters = Counters(torch._C)
        self.history = History(torch, self.counters)
        self.program_history = ProgramHistory(torch._C, self.history, self.patches)
        self.rejections = Rejections(torch.cuda, self.counters)

        # By GPU. A call of empty_cache is known by the number of requests before it.
        self.flushes: dict[int, list[int]] = collections.defaultdict(list)
        self.pools: dict[int, list[dict[str, Any]]] = collections.defaultdict(list)
        self.fractions: dict[int, float] = {}
        self.patches.before(torch._C, "_cuda_setMemoryFraction", self.note_fraction)
        if hasattr(torch.cuda, "MemPool"):
            self.patches.replace(torch.cuda.MemPool, "__init__", self.make_pool)

    def start(self) -> None:
        """CUDA must have been started, or be starting."""
        backend = self.torch.cuda.get_allocator_backend()
        if backend != "native":
            raise NoHistoryError(f"PyTorch keeps no memory history under its {backend} allocator")
        # PyTorch does not tell its options, so ones that we did not see could not be put back.
        if self.program_history.asked.enabled or not self.torch._C._cuda_isHistoryEnabled():
            self.program_history.start(self.options)
        self.start_counts, self.start_us = self.counters.read(), now_us()
        native, before = self.torch._C, self.patches.before
        for prefix in ("_cuda", "_accelerator"):
            before(native, f"{prefix}_emptyCache", self.note_flush)
        before(native, "_cuda_resetAccumulatedMemoryStats", self.counters.note_reset)
        before(native, "_accelerator_resetAccumulatedStats", self.counters.note_reset)
        alive = weakref.ref(self)  # an observer cannot be detached
        native._cuda_attach_out_of_memory_observer(lambda *details: observe_oom(alive()))
        self.rejections.watch(self.patches, self.on_oom)
        self.is_recording = True

    def stop(self) -> None:
        """Leaves PyTorch as the program has set it. Take the snapshot first."""
        with self.history.lock:
            self.patches.undo()
            if self.program_history.ours:
                self.program_history.stop()
            self.is_recording = False

    # What the history lacks

    def requests(self, gpu: int, counts: Counts) -> int:
        return count_requests(counts) + len(self.rejections.by_gpu[gpu])

    def note_flush(self) -> None:
        for gpu, counts in enumerate(self.counters.read()):
            if self.requests(gpu, counts) > 0:
                self.flushes[gpu].append(self.requests(gpu, counts))

    def note_fraction(self, fraction: float, gpu: int) -> None:
        self.fractions[gpu] = fraction

    def make_pool(self, make: Any, pool: Any, *arguments: Any, **keywords: Any) -> None:
        make(pool, *arguments, **keywords)
        given = inspect.signature(make).bind(pool, *arguments, **keywords).arguments
        self.pools[self.torch.cuda.current_device()].append(
            {
                "id": list(pool.id),
                "custom_allocator": given.get("allocator") is not None,
                "use_on_oom": bool(given.get("use_on_oom")),
                "no_split": bool(given.get("no_split")),
            }
        )

    def fraction(self, gpu: int) -> float:
        ask = getattr(self.torch.cuda, "get_per_process_memory_fraction", lambda gpu: 1.0)
        return self.fractions[gpu] if gpu in self.fractions else float(ask(gpu))

    def describe_gpu(self, gpu: int, requests: int) -> dict[str, Any]:
        cuda = self.torch.cuda
        stats = dict(cuda.memory_stats(gpu))
        card = cuda.get_device_properties(gpu)
        facts = {"gpu": gpu, "name": card.name, "total_memory": card.total_memory}
        with contextlib.suppress(RuntimeError):  # after a failed kernel, every CUDA call fails
            free, total = cuda.mem_get_info(gpu)
            facts["capacity"] = min(free + stats["reserved_bytes.all.current"], total)
            facts["outside"] = total - facts["capacity"]
        facts["memory_fraction"] = self.fraction(gpu)
        facts["empty_cache"] = [requests - before for before in self.flushes[gpu]]
        facts["pools"] = self.pools[gpu]
        facts["retries_forgotten"] = self.counters.forgotten[gpu]["retry"]
        facts["memory_stats"] = stats
        return facts

    def platform(self) -> str:
        if getattr(self.torch.version, "hip", None):
            return "rocm"
        return "windows" if sys.platform == "win32" else "linux"

    def snapshot(self) -> Snapshot | None:
        """None until a GPU has had a request."""
        snapshot, counts, _ = self.history.read()
        traces = snapshot["device_traces"]
        for gpu, entries in enumerate(traces):
            start = find_moment(entries, len(entries), self.start_counts[gpu], counts[gpu])
            traces[gpu] = self.rejections.merge(entries[start:], gpu, counts[gpu])
            del traces[gpu][: -self.options.max_entries]
        if "external_annotations" in snapshot and not self.program_history.ours:
            snapshot["external_annotations"] = later_than(
                snapshot["external_annotations"], self.start_us
            )
        if self.options.context is None:  # the program may have asked for stacks
            drop_entry_stacks(snapshot)
            drop_block_stacks(snapshot)
        requests = [self.requests(gpu, of_gpu) for gpu, of_gpu in enumerate(counts)]
        gpus = [self.describe_gpu(gpu, count) for gpu, count in enumerate(requests) if count > 0]
        snapshot["vramsim"] = {
            "version": FORMAT_VERSION,
            "torch": str(self.torch.__version__),
            "platform": self.platform(),
            "context": self.options.context or "none",
            "gpus": gpus,
        }
        return snapshot if gpus else None


def observe_oom(recorder: Recorder | None) -> None:
    if recorder and recorder.is_recording:
        recorder.on_oom()
