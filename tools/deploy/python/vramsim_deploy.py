"""Puts a policy in the place of PyTorch's allocator, for `vramsim deploy` and vramsim.deploy()."""

from __future__ import annotations

import atexit
import contextlib
import ctypes
import os
import sys
from typing import Any

EXIT_ENVIRONMENT = 3
MIB = 1 << 20

# vs_live_summary and vs_deploy_summary
Summary = ctypes.c_uint64 * 3
read_summary = ctypes.CFUNCTYPE(None, ctypes.c_size_t, ctypes.POINTER(ctypes.c_uint64))()

installed_policy: str | None = None


class DeployError(Exception):
    pass


class LibraryError(ctypes.Structure):
    """vs_error"""

    _fields_ = (("status", ctypes.c_int), ("message", ctypes.c_char * 768))


def why_not_deployable(torch: Any) -> str | None:
    if installed_policy:
        return f"the policy {installed_policy} is running already"
    if not torch.version.cuda:
        return f"PyTorch {torch.__version__} was not built for NVIDIA's CUDA"
    if torch.cuda.is_initialized():
        return "PyTorch has started CUDA already, and then keeps its allocator"
    return None


def install(torch: Any, policy: str, plugin_path: str = "") -> None:
    """It must come before PyTorch starts CUDA. A second call for the same policy does nothing."""
    global installed_policy
    if policy == installed_policy:
        return
    obstacle = why_not_deployable(torch)
    if obstacle:
        raise DeployError(f"cannot deploy {policy}: {obstacle}")
    library = ctypes.CDLL(os.path.join(os.path.dirname(__file__), "libvramsim-deploy.so"))
    texts = os.path.dirname(torch.__file__), str(torch.__version__), policy, plugin_path
    error = LibraryError()
    if library.vs_deploy_install(
        *map(os.fsencode, texts), ctypes.byref(read_summary), ctypes.byref(error)
    ):
        raise DeployError(f"cannot deploy {policy}: {os.fsdecode(error.message)}")
    installed_policy = policy


def say(message: str) -> None:
    print(f"vramsim: {message}", file=sys.stderr, flush=True)


def say_that_it_ran(torch: Any, process: int) -> None:
    if process != os.getpid() or not torch.cuda.is_initialized():
        return
    rank = f", rank {os.environ['RANK']}" if "RANK" in os.environ else ""
    for gpu in range(torch.cuda.device_count()):
        summary = Summary()
        read_summary(gpu, summary)
        reserved, allocated, retries = summary
        if allocated:
            say(
                f"{installed_policy} on GPU {gpu}{rank}: peak reserved {reserved / MIB:,.0f} MiB, "
                f"peak allocated {allocated / MIB:,.0f} MiB, retries {retries:,}"
            )


def tell_the_command() -> None:
    with contextlib.suppress(OSError):  # on another machine, or the command has ended
        mark = os.open(os.environ.get("VRAMSIM_DEPLOY_MARK", ""), os.O_WRONLY)
        os.write(mark, b"\n")
        os.close(mark)


def install_or_exit(torch: Any) -> None:
    """For the command; src/cli/deploy.c sets the variables."""
    try:
        install(torch, os.environ["VRAMSIM_DEPLOY_POLICY"])
    except (DeployError, OSError) as error:
        # The program could catch an exception, and go on under PyTorch's own allocator.
        say(str(error))
        tell_the_command()
        sys.stdout.flush()
        os._exit(EXIT_ENVIRONMENT)
    torch.cuda._lazy_call(tell_the_command)  # a launcher imports torch too, but starts no CUDA
    atexit.register(say_that_it_ran, torch, os.getpid())
