"""libvramsim through cffi, which releases the GIL in every call. It is loaded at its first use."""

from __future__ import annotations

import functools
import importlib.util
import os
import sys
import threading
from concurrent.futures import Future
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any, Callable, TypeVar, Union

INSTALL = Path(__file__).parent / "_install"
HELPERS = INSTALL / "libexec/vramsim"

PathLike = Union[str, "os.PathLike[str]"]
T = TypeVar("T")


class Error(Exception):
    """Bad input, or something that this machine lacks. The message names the cause."""

    __module__ = "vramsim"  # as tracebacks name it


class Library:
    """Its attributes are the library's functions and constants."""

    def __init__(self) -> None:
        import cffi

        self.ffi: Any = cffi.FFI()
        self.ffi.cdef((HELPERS / "python/declarations.h").read_text() + "void free(void *);")
        self.functions = self.ffi.dlopen(str(INSTALL / "lib/libvramsim.so"))

    def __getattr__(self, name: str) -> Any:
        return getattr(self.functions, name)

    def call(self, function: Any, *arguments: Any) -> None:
        """For a function that returns a status, and whose last parameter is the error."""
        error = self.ffi.new("vs_error *")
        status = function(*arguments, error)
        if status != self.VS_OK:
            kind = MemoryError if status == self.VS_NO_MEMORY else Error
            raise kind(self.text(error.message))

    def make(self, function: Any, *arguments: Any) -> Any:
        """Likewise, and returns what it gives through the parameter before the error."""
        made = self.ffi.new(self.ffi.typeof(function).args[-2])
        self.call(function, *arguments, made)
        return made[0]

    def text(self, characters: Any) -> str:
        return str(self.ffi.string(characters), errors="replace")


_loading = threading.Lock()
_load = functools.lru_cache(maxsize=None)(Library)


def library() -> Library:
    with _loading:  # two instances would not know each other's types
        return _load()


def helper_module(name: str, folder: str) -> Any:
    """A module that the commands also use. Its folder stays off sys.path."""
    if name not in sys.modules:
        spec = PathFinder.find_spec(name, [str(HELPERS / folder)])
        assert spec and spec.loader
        sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
    return sys.modules[name]


def encode(text: PathLike) -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise Error(f"{text!r} holds a null character")
    return encoded


def parse_size(size: float | str | None) -> int:
    """Bytes, or text such as "24GiB". None is 0."""
    c = library()
    if size is None:
        return 0
    if isinstance(size, float) and size.is_integer():  # such as 24e9
        size = int(size)
    parsed = int(c.make(c.vs_parse_size, encode(str(size))))
    if parsed == 0:
        raise Error("a size must be above 0; leave it out for no bound")
    return parsed


def interruptibly(work: Callable[[], T]) -> T:
    """Python handles Ctrl-C only between its own instructions, so another thread calls the library.

    After an interrupt, that thread goes on, and frees what it has made.
    """
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name="vramsim", daemon=True).start()
    return outcome.result()
