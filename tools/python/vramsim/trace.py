"""A trace in memory."""

from __future__ import annotations

import os
import pickle
from typing import Any, Union

from ._library import Error, PathLike, encode, interruptibly, library

Snapshot = dict[str, Any]


class Trace:
    """A trace that is read once, for many calls. It is immutable, and can be pickled.

    `source` is a path, a snapshot from PyTorch, or the bytes of a file. `name` stands for the last
    two in results.
    """

    def __init__(self, source: PathLike | Snapshot | bytes, name: str = "snapshot") -> None:
        c = library()
        if isinstance(source, (dict, list)):
            source = pickle.dumps(source, protocol=4)
        call: tuple[Any, ...]
        if isinstance(source, bytes):
            self.name = name
            call = (c.vs_trace_parse, source, len(source), encode(name))
        elif isinstance(source, (str, os.PathLike)):
            self.name = os.fspath(source)
            call = (c.vs_trace_open, encode(source))
        else:
            raise Error(f"a trace is a path, a snapshot or bytes, not {type(source).__name__}")
        self._handle = interruptibly(lambda: c.ffi.gc(c.make(*call), c.vs_trace_free))

    def to_bytes(self) -> bytes:
        """In the binary format, which is that of a .vst file."""
        c = library()
        written = c.ffi.new("vs_written_trace *")
        c.call(c.vs_trace_write, self._handle, c.VS_FORM_BINARY, written)
        try:
            return bytes(c.ffi.unpack(written.bytes, written.size))
        finally:
            c.free(written.bytes)

    def __reduce__(self) -> tuple[type[Trace], tuple[bytes, str]]:
        return Trace, (self.to_bytes(), self.name)

    def __repr__(self) -> str:
        return f"<vramsim.Trace {self.name!r}>"


Readable = Union[PathLike, Snapshot, bytes, Trace]
