"""Recording from inside a program, with the recorder of `vramsim record`."""

from __future__ import annotations

import importlib
import os
import sys
from typing import Any

from ._library import Error, PathLike, helper_module
from .trace import Snapshot, Trace

RECORDER = "vramsim_recorder"


def recorder_module(name: str) -> Any:
    helper_module(RECORDER, "record/site")
    return importlib.import_module(f"{RECORDER}.{name}")


def why_not_recordable() -> str | None:
    try:
        import torch
    except ImportError:
        return "PyTorch is not installed"
    if not torch.cuda.is_available():
        return "PyTorch finds no GPU"
    backend = torch.cuda.get_allocator_backend()
    return None if backend == "native" else f"PyTorch's {backend} allocator keeps no history"


class Recording:
    """What `record` makes. Every function takes it as a trace, also before it has ended."""

    def __init__(self, path: PathLike | None, stacks: str, max_entries: int | None) -> None:
        if stacks not in ("python", "all", "none"):
            raise Error(f"stacks must be 'python', 'all' or 'none', not {stacks!r}")
        if max_entries is not None and max_entries < 1:
            raise Error("max_entries must be above 0; leave it out to keep them all")
        self._path = None if path is None else writable(path)
        self._options = stacks, max_entries or sys.maxsize
        self._recorder: Any = None
        self._snapshot: Snapshot | None = None
        self._trace: Trace | None = None

    def __enter__(self) -> Recording:
        obstacle = "it is on already" if self._recorder else why_not_recordable()
        if obstacle:
            raise Error(f"cannot record: {obstacle}")
        import torch

        torch.cuda.init()
        self._snapshot = self._trace = None
        self._recorder = recorder_module("recorder").Recorder(torch, *self._options)
        self._recorder.start()
        return self

    def __exit__(self, *exception: object) -> None:
        recorder, self._recorder = self._recorder, None
        try:
            self._snapshot = recorder.snapshot()
        finally:
            recorder.stop()
        if self._path and self._snapshot:
            self.save(self._path)

    def snapshot(self) -> Snapshot:
        """PyTorch's snapshot, with the key that the recorder adds."""
        snapshot = self._recorder.snapshot() if self._recorder else self._snapshot
        if not snapshot:
            raise Error("nothing was recorded: PyTorch's caching allocator put no tensor on a GPU")
        return snapshot

    @property
    def trace(self) -> Trace:
        trace = self._trace or Trace(self.snapshot(), "recording")
        if not self._recorder:
            self._trace = trace
        return trace

    def save(self, path: PathLike) -> None:
        """Writes the snapshot, as a pickle."""
        recorder_module("files").write_snapshot(os.fspath(path), self.snapshot())


def writable(path: PathLike) -> str:
    """With this process's rank, and in full. A mistake would otherwise show only at the end."""
    folder, name = os.path.split(os.path.abspath(path))
    if os.path.isdir(path) or not os.access(folder, os.W_OK | os.X_OK):
        raise Error(f"cannot write {os.fspath(path)}")
    stem, dot, suffix = name.partition(".")
    return os.path.join(folder, f"{stem}{recorder_module('files').rank_tag()}{dot}{suffix}")


def record(
    path: PathLike | None = None, *, stacks: str = "python", max_entries: int | None = None
) -> Recording:
    """Records PyTorch's allocations in a `with` block. At its end they are saved to any `path`."""
    return Recording(path, stacks, max_entries)
