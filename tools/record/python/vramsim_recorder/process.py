"""Records a whole process for `vramsim record`, and writes its file however it ends.

src/cli/record/session.h describes the environment variables and how a process names its file.
"""

from __future__ import annotations

import atexit
import contextlib
import os
import signal
import sys
import threading
import time
from typing import Any, NoReturn

from .files import rank_tag, write_snapshot
from .recorder import NoHistoryError, Recorder

ENDING_SIGNALS = (signal.SIGTERM, signal.SIGHUP)

# Some programs catch out-of-memory errors by the hundred. After a write, the next of them is
# written only once this many times the write's duration has passed.
PAUSE_FACTOR = 10


def say(message: str) -> None:
    print(f"vramsim: {message}", file=sys.stderr, flush=True)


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
        tag = rank_tag()
        if not self.claim(tag):
            tag += f"-pid{os.getpid()}"
            self.claim(tag)
        return tag

    def write(self, snapshot: dict[str, Any]) -> None:
        if self.tag is None:
            self.tag = self.choose_tag()
        write_snapshot(self.stem + self.tag + self.suffix, snapshot)
        with contextlib.suppress(OSError), open(f"{self.claims}/trace{self.tag}", "w") as claim:
            claim.write("written\n")


class RecordedProcess:
    def __init__(self, torch: Any) -> None:
        stacks = os.environ.get("VRAMSIM_RECORD_STACKS", "python")
        max_entries = int(os.environ.get("VRAMSIM_RECORD_MAX_ENTRIES", "0")) or sys.maxsize
        self.output = Output()
        self.recorder = Recorder(torch, stacks, max_entries, self.write_after_oom)
        self.process: int | None = None  # that is recording; a forked child is not
        self.next_oom_write = 0.0

    def start(self) -> None:
        """PyTorch calls this as it starts CUDA, before any allocation."""
        try:
            self.recorder.start()
        except NoHistoryError as error:
            say(f"{error}; use --cupti")
        except Exception as error:  # the program must run, recorded or not
            say(f"cannot record this PyTorch (2.1 or later is needed): {error!r}")
        else:
            self.process = os.getpid()
            self.watch_endings()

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

    def write_after_oom(self) -> None:
        start = time.monotonic()
        if start >= self.next_oom_write:
            self.write()
            self.next_oom_write = start + (time.monotonic() - start) * (1 + PAUSE_FACTOR)

    def write(self) -> None:
        if self.process != os.getpid():
            return
        try:
            with self.recorder.history.lock:
                snapshot = self.recorder.snapshot()
                if snapshot:
                    self.output.write(snapshot)
        except Exception as error:  # the program must end as it would have
            say(f"cannot write the trace: {error}")


def install(torch: Any) -> None:
    torch.cuda._lazy_call(RecordedProcess(torch).start)
