"""Gives the program the history that it asks for, cut from the one that is always on."""

from __future__ import annotations

from typing import Any, Callable, NamedTuple, Sequence

from .counts import Counts, Entry, find_moment
from .history import History, Snapshot, drop_block_stacks, drop_entry_stacks, later_than, now_us
from .patches import Patches

CONTEXTS = (None, "state", "alloc", "all")  # each has the stacks of those before it
PASSED_ON = ("compile_context", "global_record_annotations", "record_pinned_host_memory")


class Options(NamedTuple):
    """The arguments of torch._C._cuda_record_memory_history. Older releases have fewer."""

    enabled: str | None = None
    context: str | None = None
    stacks: str = "python"
    max_entries: int = 1
    clear_history: bool = False
    compile_context: bool = False
    global_record_annotations: bool = False
    skip_actions: Sequence[str] = ()
    record_pinned_host_memory: bool = False
    record_cuda: bool = True

    @property
    def is_valid(self) -> bool:
        return (
            self.enabled in (None, "state", "all")
            and self.context in CONTEXTS
            and self.stacks in ("python", "all")
            and isinstance(self.max_entries, int)
            and self.max_entries >= 0
            and (self.enabled is not None or not self.record_pinned_host_memory)
        )

    @property
    def records_gpus(self) -> bool:
        return self.enabled is not None and self.record_cuda

    @property
    def entries_kept(self) -> int:
        return max(self.max_entries, 1) if self.enabled == "all" else 1


def parse(*arguments: Any) -> Options:
    return Options(*arguments[: len(Options._fields)])


def parse_legacy(
    enabled: bool, of_blocks: bool, max_entries: int, of_entries: bool, has_cpp: bool, *rest: Any
) -> Options:
    context = "alloc" if of_entries else "state" if of_blocks else None
    stacks = "all" if has_cpp else "python"
    return parse("all" if enabled else None, context, stacks, max_entries, *rest)


def combine(ours: Options, programs: Options) -> dict[str, Any]:
    """The keywords of _record_memory_history that serve both."""
    both = [ours, programs] if programs.enabled else [ours]
    has_cpp = any(options.context and options.stacks == "all" for options in both)
    return {
        "context": max((options.context for options in both), key=CONTEXTS.index),
        "stacks": "all" if has_cpp else "python",
        "max_entries": max(options.entries_kept for options in both),
        **{name: True for name in PASSED_ON if getattr(both[-1], name)},
    }


class ProgramHistory:
    """Until `start`, the program's calls go straight to PyTorch."""

    def __init__(self, native: Any, history: History, patches: Patches) -> None:
        self.history = history
        self.ours: Options | None = None
        self.asked = Options()
        self.repeat_last_call: Callable[[], None] = lambda: history.set_options(None)
        self.has_asked_for_stacks = False
        self.start_counts: list[Counts] = []
        self.start_us = 0
        patches.replace(native, "_cuda_record_memory_history", self.setter(parse))
        patches.replace(native, "_cuda_record_memory_history_legacy", self.setter(parse_legacy))
        patches.replace(native, "_cuda_isHistoryEnabled", self.is_enabled)
        patches.replace(native, "_cuda_memorySnapshot", self.snapshot)

    def start(self, ours: Options) -> None:
        self.history.configure(combine(ours, self.asked))
        self.ours = ours
        self.start_window()

    def stop(self) -> None:
        """Hands the history back to the program, empty."""
        self.ours = None
        self.history.call_torch(self.history.set_options, None)
        self.repeat_last_call()

    def start_window(self) -> None:
        self.start_us = now_us()
        self.start_counts = self.history.counters.read()

    def setter(self, parser: Callable[..., Options]) -> Callable[..., None]:
        def set_options(original: Callable[..., None], *arguments: Any) -> None:
            with self.history.lock:
                if self.history.is_calling_torch:
                    return original(*arguments)
                asked = parser(*arguments)
                if self.ours is None or not asked.is_valid:  # PyTorch raises the error
                    original(*arguments)
                self.repeat_last_call = lambda: original(*arguments)
                self.follow(asked)

        return set_options

    def follow(self, asked: Options) -> None:
        if self.ours is not None:
            self.history.configure(combine(self.ours, asked))
            if asked.clear_history or not self.asked.records_gpus:
                self.start_window()
        self.asked = asked
        self.has_asked_for_stacks |= bool(asked.enabled and asked.context)

    def is_enabled(self, original: Callable[[], bool]) -> bool:
        return original() if self.ours is None else self.asked.records_gpus

    def snapshot(self, original: Callable[..., Snapshot], *arguments: Any) -> Snapshot:
        with self.history.lock:
            if self.ours is None or self.history.is_calling_torch:
                return original(*arguments)
            snapshot, counts, _ = self.history.read(arguments)
            traces = snapshot["device_traces"]
            traces[:] = [self.cut(entries, gpu, counts[gpu]) for gpu, entries in enumerate(traces)]
            for key, is_on in (
                ("external_annotations", self.asked.records_gpus),
                ("host_traces", self.asked.record_pinned_host_memory),
            ):
                if key in snapshot:
                    entries = later_than(snapshot[key], self.start_us) if is_on else []
                    snapshot[key] = entries[-self.asked.entries_kept :]
            if self.asked.context in (None, "state"):
                drop_entry_stacks(snapshot)
            if not self.has_asked_for_stacks:
                drop_block_stacks(snapshot)
            return snapshot

    def cut(self, entries: list[Entry], gpu: int, counts: Counts) -> list[Entry]:
        if not self.asked.records_gpus:
            return []
        start = find_moment(entries, len(entries), self.start_counts[gpu], counts) or 0
        kept: list[Entry] = []
        snapshot_number = counts["snapshot"]
        for entry in reversed(entries[start:]):
            is_hidden = entry["action"] in self.asked.skip_actions
            if entry["action"] == "snapshot":
                is_hidden |= snapshot_number in self.history.own_snapshots
                snapshot_number -= 1
            if not is_hidden:
                kept.append(dict(entry))
            if len(kept) == self.asked.entries_kept:
                break
        return kept[::-1]
