"""Records PyTorch's memory history in one process. docs/recording.md describes the file.

src/cli/record/session.h describes the environment variables and how a process names its file.
"""

from __future__ import annotations

import atexit
import collections
import contextlib
import functools
import os
import pickle
import signal
import sys
import threading
import time
from typing import Any, Callable, NoReturn

FORMAT_VERSION = 1
RANK_VARIABLES = ("RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK")
ENDING_SIGNALS = (signal.SIGTERM, signal.SIGHUP)

# Some programs catch out-of-memory errors by the hundred. After a write, the next of them is
# written only once this many times the write's duration has passed.
PAUSE_FACTOR = 10


def say(message: str) -> None:
    print(f"vramsim: {message}", file=sys.stderr, flush=True)


def before_each_call(owner: Any, name: str, action: Callable[..., None]) -> None:
    """Makes a function of torch call `action` first, if this release has the function."""
    original = getattr(owner, name, None)
    if original is None:
        return

    @functools.wraps(original)
    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        action(*arguments, **keywords)
        return original(*arguments, **keywords)

    setattr(owner, name, wrapper)


class Output:
    """The file of this process. Its name is claimed at the first write."""

    def __init__(self) -> None:
        self.stem = os.environ["VRAMSIM_RECORD_STEM"]
        self.suffix = os.environ.get("VRAMSIM_RECORD_SUFFIX", "")
        self.claims = os.environ["VRAMSIM_RECORD_CLAIMS"]
        self.tag: str | None = None

    def claim(self, tag: str) -> bool:
        try:
            open(f"{self.claims}/trace{tag}", "x").close()
        except FileExistsError:
            return False
        except OSError:  # on another machine, or `vramsim record` has ended
            return tag != ""
        return True

    def choose_tag(self) -> str:
        rank = next((os.environ[name] for name in RANK_VARIABLES if name in os.environ), "")
        tag = f"-rank{rank}" if rank.isdigit() else ""
        if not self.claim(tag):
            tag += f"-pid{os.getpid()}"
            self.claim(tag)
        return tag

    def write(self, snapshot: dict[str, Any]) -> None:
        if self.tag is None:
            self.tag = self.choose_tag()
        path = self.stem + self.tag + self.suffix
        partial = f"{path}.{os.getpid()}.partial"
        try:
            with open(partial, "wb") as file:
                pickle.dump(snapshot, file, protocol=4)
            os.replace(partial, path)
        finally:
            with contextlib.suppress(OSError):
                os.remove(partial)
        with contextlib.suppress(OSError), open(f"{self.claims}/trace{self.tag}", "w") as claim:
            claim.write("written\n")


class Recorder:
    def __init__(self, torch: Any) -> None:
        self.torch = torch
        self.output = Output()
        self.stacks = os.environ.get("VRAMSIM_RECORD_STACKS", "python")
        self.max_entries = int(os.environ.get("VRAMSIM_RECORD_MAX_ENTRIES", "0")) or sys.maxsize
        self.process: int | None = None  # that is recording; a forked child is not
        self.writing = threading.RLock()
        self.next_oom_write = 0.0

        # By GPU. A moment is known by the number of requests before it, which unlike a time is
        # exact: each request is one entry of the history, and one count in memory_stats().
        self.flushes: dict[int, list[int]] = collections.defaultdict(list)
        self.forgotten_requests: dict[int, int] = collections.defaultdict(int)
        self.fractions: dict[int, float] = {}

    # Starting

    def start(self) -> None:
        """PyTorch calls this as it starts CUDA, before any allocation."""
        if self.torch.cuda.get_allocator_backend() != "native":
            say("PyTorch keeps no memory history under backend:cudaMallocAsync; use --cupti")
            return
        self.torch.cuda.memory._record_memory_history(
            context=None if self.stacks == "none" else "all",
            stacks="all" if self.stacks == "all" else "python",
            max_entries=self.max_entries,
        )
        self.process = os.getpid()
        self.watch_calls()
        self.watch_endings()

    def watch_calls(self) -> None:
        native = self.torch._C
        for prefix in ("_cuda", "_accelerator"):
            before_each_call(native, f"{prefix}_emptyCache", self.note_flush)
        before_each_call(native, "_cuda_resetAccumulatedMemoryStats", self.note_reset)
        before_each_call(native, "_accelerator_resetAccumulatedStats", self.note_reset)
        native._cuda_attach_out_of_memory_observer(self.note_oom)
        # The program's own call would clear, shorten or stop the history.
        for name in ("_cuda_record_memory_history", "_cuda_record_memory_history_legacy"):
            setattr(native, name, lambda *arguments, **keywords: None)

    def watch_endings(self) -> None:
        atexit.register(self.write)
        exit_at_once = os._exit

        def write_and_exit(status: int) -> NoReturn:  # how forked workers end
            self.write()
            exit_at_once(status)

        os._exit = write_and_exit
        if threading.current_thread() is threading.main_thread():
            self.replace_handlers(signal.SIG_DFL, self.end_by_signal)
            os.register_at_fork(
                after_in_child=lambda: self.replace_handlers(self.end_by_signal, signal.SIG_DFL)
            )

    @staticmethod
    def replace_handlers(old: Any, new: Any) -> None:
        for number in ENDING_SIGNALS:
            if signal.getsignal(number) == old:
                signal.signal(number, new)

    def end_by_signal(self, number: int, frame: Any) -> None:
        self.write()
        # A handler that the program installed later may call this one, and then decides itself.
        if signal.getsignal(number) == self.end_by_signal:
            signal.signal(number, signal.SIG_DFL)
            os.kill(os.getpid(), number)

    # What the history lacks

    def counted_requests(self, gpu: int) -> int:
        stats = self.torch.cuda.memory_stats_as_nested_dict(gpu)
        blocks = stats["allocation"]["all"]
        return int(blocks["allocated"] + blocks["freed"] + stats["num_ooms"])

    def requests(self) -> list[int]:
        gpus = range(self.torch._C._cuda_getDeviceCount())
        return [self.forgotten_requests[gpu] + self.counted_requests(gpu) for gpu in gpus]

    def note_flush(self) -> None:
        for gpu, count in enumerate(self.requests()):
            if count > 0:
                self.flushes[gpu].append(count)

    def note_reset(self, gpu: int) -> None:
        self.forgotten_requests[gpu] += self.counted_requests(gpu)

    def note_fraction(self, fraction: float, gpu: int) -> None:
        self.fractions[gpu] = fraction

    def note_oom(self, *details: int) -> None:
        start = time.monotonic()
        if start >= self.next_oom_write:
            self.write()
            self.next_oom_write = start + (time.monotonic() - start) * (1 + PAUSE_FACTOR)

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
        facts["memory_stats"] = stats
        return facts

    # Writing

    def take_snapshot(self) -> dict[str, Any] | None:
        for _ in range(3):  # again if another thread made a request meanwhile
            requests = self.requests()
            snapshot: dict[str, Any] = self.torch.cuda.memory._snapshot()
            if requests == self.requests():
                break
        gpus = [self.describe_gpu(gpu, count) for gpu, count in enumerate(requests) if count > 0]
        version = str(self.torch.__version__)
        snapshot["vramsim"] = {"version": FORMAT_VERSION, "torch": version, "gpus": gpus}
        return snapshot if gpus else None

    def write(self) -> None:
        if self.process != os.getpid():
            return
        try:
            with self.writing:
                snapshot = self.take_snapshot()
                if snapshot:
                    self.output.write(snapshot)
        except Exception as error:  # the program must end as it would have
            say(f"cannot write the trace: {error}")


def install(torch: Any) -> None:
    recorder = Recorder(torch)

    def start() -> None:
        try:
            recorder.start()
        except Exception as error:
            say(f"cannot record PyTorch {torch.__version__} (2.1 or later is needed): {error!r}")

    before_each_call(torch._C, "_cuda_setMemoryFraction", recorder.note_fraction)
    torch.cuda._lazy_call(start)
