"""As much of torch as `vramsim deploy` sees, around the real allocator library in lib/."""

import ctypes
import os
from types import SimpleNamespace

__version__ = os.environ.get("TORCH_VERSION", "2.11.0+cu130")
version = SimpleNamespace(cuda=os.environ.get("TORCH_CUDA", "13.0"))
at_start = []
cuda = SimpleNamespace(
    is_initialized=lambda: "TORCH_STARTED" in os.environ,
    device_count=lambda: 2,
    _lazy_call=at_start.append,
)


def run(name):
    """Calls a function of programs.cpp."""
    for action in at_start:
        action()
    getattr(programs, name)()


if "TORCH_PROGRAMS" in os.environ:
    programs = ctypes.CDLL(os.environ["TORCH_PROGRAMS"], os.RTLD_LAZY)
