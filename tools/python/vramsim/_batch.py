"""Turns sources and keywords into a vs_batch."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from typing import Any, Callable, TypedDict, TypeVar, Union

from ._library import Error, PathLike, encode, interruptibly, library, parse_size
from .recording import Recording
from .trace import Readable, Trace

Source = Union[Readable, Recording]
Sources = Union[Source, Sequence[Source]]
Words = Union[str, Sequence[str]]
T = TypeVar("T")


class Options(TypedDict, total=False):
    """The keywords of every function but `info`."""

    policies: Words
    capacity: float | str | None
    limit: float | str | None
    total_memory: float | str | None
    what_if: Words
    profile: PathLike | None
    gpu: int | None
    jobs: int


def as_list(words: Words) -> list[str]:
    return [words] if isinstance(words, str) else list(words)


def flatten(sources: Iterable[Any]) -> list[Source]:
    """A list of dicts is no list of sources, but what torch.cuda.memory_snapshot() returns."""
    flat = []
    for source in sources:
        is_list = isinstance(source, (list, tuple))
        is_segments = is_list and source and isinstance(source[0], dict) and "blocks" in source[0]
        flat += list(source) if is_list and not is_segments else [source]
    return flat


def as_trace(source: Source, name: str = "snapshot") -> Trace:
    if isinstance(source, Recording):
        return source.trace
    return source if isinstance(source, Trace) else Trace(source, name)


def whole_number(name: str, value: int, most: int = 2**31 - 1) -> int:
    if not isinstance(value, int) or not 0 <= value <= most:
        raise Error(f"{name} must be a whole number from 0 to {most:,}, not {value!r}")
    return value


def edit_flags(names: Words) -> int:
    c = library()
    edits = c.ffi.new("unsigned *")
    for name in as_list(names):
        c.call(c.vs_edit_parse, encode(name), edits)
    return int(edits[0])


def default_database() -> str:
    return os.environ.get("VRAMSIM_DB") or "vramsim.db"


class Batch:
    """`c` is the vs_batch. This object keeps alive all that it points to."""

    def __init__(self, sources: Iterable[Sources], options: Options) -> None:
        for unknown in options.keys() - Options.__annotations__.keys():
            raise TypeError(f"unexpected keyword argument {unknown!r}")
        self._kept: list[Any] = []
        self._cancelled = self.new("bool *")
        self.c = self.new("vs_batch *")
        self.set_inputs(flatten(sources))
        self.set_conditions(options)
        self.set_policies(options.get("policies", ()))
        self.c.edits = edit_flags(options.get("what_if", ()))
        gpu = options.get("gpu")
        self.c.has_gpu, self.c.gpu = gpu is not None, whole_number("gpu", gpu or 0)
        self.c.workers.threads = whole_number("jobs", options.get("jobs", 0))
        self.c.workers.cancelled = self._cancelled

    def keep(self, value: T) -> T:
        self._kept.append(value)
        return value

    def new(self, kind: str, initial: Any = None) -> Any:
        return self.keep(library().ffi.new(kind, initial))

    def string(self, text: PathLike | None) -> Any:
        return library().ffi.NULL if text is None else self.new("char[]", encode(text))

    def set_inputs(self, sources: list[Source]) -> None:
        if not sources:
            raise Error("give a trace: a path, a snapshot, a Trace or a Recording")
        self.c.inputs, self.c.input_count = self.new("vs_input[]", len(sources)), len(sources)
        for index, source in enumerate(sources):
            if isinstance(source, str):
                self.c.inputs[index].path_or_label = self.string(source)
            elif isinstance(source, os.PathLike):
                self.c.inputs[index].path = self.string(source)
            else:
                name = f"snapshot-{index}" if len(sources) > 1 else "snapshot"
                self.c.inputs[index].trace = self.keep(as_trace(source, name))._handle

    def keep_only(self, rank: Any) -> None:
        """Leaves the input and the GPU of one vs_rank."""
        path = None if rank.given else library().ffi.string(rank.trace)
        source = {"trace": rank.given} if rank.given else {"path": self.new("char[]", path)}
        self.c.inputs, self.c.input_count = self.new("vs_input *", source), 1
        self.c.has_gpu, self.c.gpu = True, rank.gpu

    def set_policies(self, names: Words) -> None:
        policies = [self.string(policy) for policy in as_list(names)]
        self.c.policies, self.c.policy_count = self.new("char *[]", policies), len(policies)

    def set_conditions(self, options: Options) -> None:
        c = library()
        conditions = self.c.replay.conditions
        conditions.capacity = parse_size(options.get("capacity"))
        conditions.limit = parse_size(options.get("limit"))
        conditions.total_memory = parse_size(options.get("total_memory"))
        conditions.plugin_path = self.string(os.environ.get("VRAMSIM_PLUGIN_PATH"))
        self.c.replay.profile = self.new("vs_profile *")
        c.call(c.vs_profile_load, self.string(options.get("profile")), self.c.replay.profile)

    def run(self, work: Callable[[], T]) -> T:
        """An interrupt cancels the work."""
        self._cancelled[0] = False
        try:
            return interruptibly(work)
        except BaseException:
            self._cancelled[0] = True
            raise
