"""Adds vramsim's explanation to PyTorch's out-of-memory errors."""

from __future__ import annotations

import time
from typing import Any, Callable

from ._library import PathLike
from .commands import explain
from .recording import Recording, recorder_module, writable
from .trace import Trace

# Some programs catch these errors by the hundred. After so many, the next is explained only once
# ten times the duration of the last explanation has passed.
ALWAYS_EXPLAINED = 10
PAUSE_FACTOR = 10


class Diagnosis:
    """What `diagnose_oom` returns. It is on until `stop`, or the end of a `with` block."""

    def __init__(self, path: PathLike, max_entries: int | None) -> None:
        self._path = writable(path)
        self._recording = Recording(None, "python", max_entries).__enter__()
        self._recorder = self._recording._recorder
        self._failures = self._count_failures()
        self._explained = 0
        self._next_time = 0.0
        error_class = self._recorder.torch.cuda.OutOfMemoryError
        self._recorder.patches.replace(error_class, "__init__", self._make_error)

    def stop(self) -> None:
        self._recorder.stop()

    def __enter__(self) -> Diagnosis:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def _count_failures(self) -> list[int]:
        return [counts["oom"] + counts["rejection"] for counts in self._recorder.counters.read()]

    def _make_error(self, make: Callable[..., None], error: Exception, *arguments: Any) -> None:
        make(error, *arguments)
        before, self._failures = self._failures, self._count_failures()
        gpus = [gpu for gpu, count in enumerate(self._failures) if count > before[gpu]]
        start = time.monotonic()
        if not gpus or (self._explained >= ALWAYS_EXPLAINED and start < self._next_time):
            return
        # One argument still, as libraries that recognize the error expect.
        error.args = (f"{error}\n\n{self._save_and_explain(gpus[0])}",)
        self._explained += 1
        self._next_time = start + (time.monotonic() - start) * (1 + PAUSE_FACTOR)

    def _save_and_explain(self, gpu: int) -> str:
        lines = []
        try:
            snapshot = self._recording.snapshot()
            try:
                recorder_module("files").write_snapshot(self._path, snapshot)
                lines.append(f"vramsim saved the recording as {self._path}")
            except OSError as error:
                lines.append(f"vramsim cannot save the recording: {error}")
            lines.append(repr(explain(Trace(snapshot, self._path), at="oom", gpu=gpu)))
        except Exception as error:  # the program must get its own error, whatever happens here
            lines.append(f"vramsim cannot explain this: {error}")
        return "\n\n".join(lines)


def diagnose_oom(
    path: PathLike = "oom.pickle", *, max_entries: int | None = 1_000_000
) -> Diagnosis:
    """From now on, an out-of-memory error saves the recording, and its message has the cause."""
    return Diagnosis(path, max_entries)
