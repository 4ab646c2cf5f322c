#!/usr/bin/env python3
"""Finding PyTorch's messages on memory in a log: every wording, in every shape that logs take."""

import gzip
import json
import re
import textwrap
from collections import OrderedDict
from collections.abc import Callable
from pathlib import Path
from pprint import pformat
from typing import Any

from harness import MIB, check, check_contains, finish, run

GIB = 1024 * MIB
KEYS = ("request", "total", "free", "allocated", "cached", "other_process")
Figures = tuple[int | None, ...]


def gpus(log: str | bytes, *flags: str) -> list[dict[str, Any]]:
    data = log.encode() if isinstance(log, str) else log
    done = run(data, "explain", "-", "--format", "json", *flags)
    return json.loads(done.stdout)["gpus"] if done.returncode == 0 else []


def figures(log: str | bytes) -> list[Figures]:
    """Of each message: its GPU, then the sizes in MiB."""
    return [
        (
            gpu["gpu"],
            *(size and size // MIB for size in (gpu["message"][f"{k}_bytes"] for k in KEYS)),
        )
        for gpu in gpus(log)
    ]


def refusal(log: str, *arguments: str) -> str:
    done = run(log.encode(), *(arguments or ("explain", "-")))
    return done.stderr.decode() if done.returncode == 2 else f"exit {done.returncode}"


OLD = (
    "CUDA out of memory. Tried to allocate 1.50 GiB (GPU 1; 16.00 GiB total capacity; 12.25 "
    "GiB already allocated; "
)
NEW = (
    "CUDA out of memory. Tried to allocate 1.50 GiB. GPU 1 has a total capacity of 16.00 GiB "
    "of which 768.00 MiB is free. "
)
OWN = "Including non-PyTorch memory, this process has 13.25 GiB memory in use. "
OTHER = "Process 40417 has 1.00 GiB memory in use. "
HELD = (
    "Of the allocated memory 12.25 GiB is allocated by PyTorch, and 512.00 MiB is reserved "
    "by PyTorch but unallocated."
)
MESSAGE = NEW + OTHER + OWN + OTHER + HELD
WHOLE = (1, 1536, 16384, 768, 12544, 512, 2048)
ALONE = (*WHOLE[:-1], None)
ASYNC = """Allocation on device 1 would exceed allowed memory. (out of memory)
Currently allocated     : 12.25 GiB
Requested               : 1.50 GiB
Device limit            : 16.00 GiB
Free (according to CUDA): 768.00 MiB
PyTorch limit (set by user-supplied memory fraction)
                        : 17179869184.00 GiB"""
STATS = {
    "active_bytes.all.current": 7 * GIB,
    "allocated_bytes.all.current": 6 * GIB,
    "allocated_bytes.all.peak": 9 * GIB,
    "allocated_bytes.large_pool.current": 5 * GIB,
    "inactive_split_bytes.all.current": 5 * GIB,
    "max_split_size": -1,
    "num_ooms": 1,
    "reserved_bytes.all.current": 11 * GIB,
}
COUNTED = (None, None, None, None, 6144, 5120, None)
SUMMARY = (Path(__file__).parent / "samples/summary.txt").read_text(encoding="utf-8")
TABULATED = (0, None, None, None, 6214, 8890, None)

WORDINGS: dict[str, tuple[str, Figures]] = {
    "1.0": (OLD + "768.00 MiB free; 512.00 MiB cached)", ALONE),
    "1.4": (OLD + "768.00 MiB free; 12.75 GiB reserved in total by PyTorch)", ALONE),
    "1.8": (
        OLD + "768.00 MiB free; 13.00 GiB allowed; 12.75 GiB reserved in total by PyTorch)",
        ALONE,
    ),
    "2.1": (MESSAGE.replace("capacity", "capacty"), WHOLE),
    "2.2": (MESSAGE, WHOLE),
    "2.3, with its GPU as a character": (MESSAGE.replace("GPU 1", "GPU \1"), WHOLE),
    "2.3, pasted": (MESSAGE.replace("GPU 1", "GPU "), (None, *WHOLE[1:])),
    "2.3 on GPU 0": (NEW[: NEW.index("1 has")], (None, 1536, *[None] * 5)),
    "with private pools": (
        MESSAGE.replace(
            ", and", ", with 2.00 GiB allocated in private pools (e.g., CUDA Graphs), and"
        ),
        WHOLE,
    ),
    "in a container": (
        NEW + OTHER + "Process 7 has 13.25 GiB memory in use. " + OTHER + HELD,
        WHOLE,
    ),
    "under WSL": (NEW + OWN.replace("13.25", "17179869184.00") + HELD, ALONE),
    "with a decimal comma": (re.sub(r"(\d)\.(\d)", r"\1,\2", MESSAGE), WHOLE),
    "XPU, with no free figure": (
        NEW.replace("CUDA", "XPU").replace(" of which 768.00 MiB is free", "") + HELD,
        (1, 1536, 16384, None, 12544, 512, None),
    ),
    "NPU": (
        OLD.replace("GPU", "NPU")
        + "12.50 GiB current active; 768.00 MiB free; 12.75 GiB reserved in total by PyTorch)",
        ALONE,
    ),
    "cudaMallocAsync": (ASYNC, (1, 1536, 16384, 768, 12544, None, None)),
    "memory_summary()": (SUMMARY, TABULATED),
    "memory_summary() without its title": (SUMMARY.split("\n", 3)[3], (None, *TABULATED[1:])),
    "memory_stats()": (repr(OrderedDict(STATS)), COUNTED),
    "memory_stats() by pprint": (pformat(STATS), COUNTED),
    "memory_stats() as JSON": (json.dumps(dict(reversed(STATS.items())), indent=2), COUNTED),
}


def each_line(text: str, template: str) -> str:
    return "".join(template.replace("LINE", line) + "\n" for line in text.split("\n"))


def wrapped(text: str, width: int) -> str:
    return "\n".join(
        textwrap.fill(line, width, break_on_hyphens=False) for line in text.split("\n")
    )


def cut(text: str, width: int) -> str:
    return re.sub(f"(.{{{width}}})", "\\1\n", text)


SHAPES: dict[str, Callable[[str], str | bytes]] = {
    "as it is": lambda text: text,
    "behind timestamps": lambda text: each_line(
        wrapped(text, 47), "2025-03-04 10:20:30,456 [rank2]: LINE"
    ),
    "in a box": lambda text: each_line(wrapped(text, 61), "│ LINE   │"),
    "in colour": lambda text: re.sub(r"\d[\d.,]*\d", "\033[1;36m\\g<0>\033[0m", text),
    "from PowerShell": lambda text: cut(text, 119).replace("\n", "\r\n").encode("utf-16"),
    "appended by PowerShell": lambda text: b"epoch 1\r\n" + text.encode("utf-16-le"),
    "gzipped": lambda text: gzip.compress(text.encode()),
    "in a JSON string": lambda text: json.dumps({"error": "\033[31mError:\n" + text}),
    "in JSON in JSON": lambda text: json.dumps([json.dumps({"error": "Error:\n" + text})]),
    "in Docker's records": lambda text: "".join(
        json.dumps({"log": line + "\n", "time": "2025-03-04T10:20:30.4Z"}) + "\n"
        for line in wrapped(text, 80).split("\n")
    ),
    "after what starts like a trace": lambda text: "gpu 0 is ready\n" + text + "\n3.00 GiB free\n",
}

for wording, (text, want) in WORDINGS.items():
    got = {shape: figures(reshape(text)) for shape, reshape in SHAPES.items()}
    check(f"{wording}, in every shape", {k: v for k, v in got.items() if v != [want]}, {})

for wording in ("1.8", "2.2", "memory_stats()"):
    text, want = WORDINGS[wording]
    widths = [w for w in range(40, 80) if figures(cut("[rank0]: " + text, w)) != [want]]
    check(f"{wording}, cut by a terminal of any width", widths, [])
widths = [
    w
    for w in range(30, 70)
    if figures(each_line(wrapped(MESSAGE, w), "10:20:30 7 LINE")) != [WHOLE]
]
check("wrapped to any width, behind a prefix that ends in a number", widths, [])

text = WORDINGS["memory_stats()"][0]
widths = [w for w in range(40, 80) if figures(each_line(cut(text, w), "1.5s 7 LINE")) != [COUNTED]]
check("a dict, cut and then given prefixes", widths, [])

first, rest = wrapped(MESSAGE, 38).split("\n", 1)
check("rich's column of sources", figures(f"ERROR {first}   train.py:12\n{rest}"), [WHOLE])
check("other output that ends in a number", figures(f"{first}\nstep 10\n{rest}"), [WHOLE])
check("a cut-off message takes nothing from the next", figures(NEW[:51] + "\n" + MESSAGE), [WHOLE])

# A message is read whole wherever the blocks of the search end.
lengths = range(MIB - 400, MIB + 50, 75)
check(
    "after a long log",
    [figures("x" * n + "\n" + MESSAGE + "\n" * MIB) for n in lengths],
    [[WHOLE]] * len(lengths),
)
check(
    "after a long JSON document",
    figures(json.dumps({"a": "x" * MIB, "b": MESSAGE, "c": "x" * MIB})),
    [WHOLE],
)

# Several messages
SECOND = MESSAGE.replace("1.50", "2.50").replace("12.25", "11.75")
AFTER = (1, 2560, 16384, 768, 12032, 512, 2048)
for tag in ("[rank{}]: ", "{}: ", "[1,{}]<stderr>:", "[default{}]:"):
    halves = [
        each_line(wrapped(text, 50), tag.format(rank) + "LINE").splitlines()
        for rank, text in enumerate((MESSAGE, SECOND))
    ]
    log = "\n".join(line for pair in zip(*halves, strict=True) for line in pair)
    check(
        f"ranks interleaved as {tag}",
        (figures(log), [gpu["rank"] for gpu in gpus(log)]),
        ([WHOLE, AFTER], [0, 1]),
    )
check(
    "two on one line", figures(MESSAGE + SECOND.replace("GPU 1", "GPU 2")), [WHOLE, (2, *AFTER[1:])]
)
log = f"{MESSAGE}\n{MESSAGE}\nretrying\n{SECOND}\n{SUMMARY}"
message = gpus(log)[0]["message"]
check(
    "the last error of a GPU",
    (figures(log), message["earlier"], message["log_line"]),
    ([AFTER], 1, 4),
)
check("a launcher's copy", figures(f"[rank1]: {MESSAGE}\nRoot Cause\n  {MESSAGE}"), [WHOLE])
later = {**STATS, "allocated_bytes.all.current": 7 * GIB}
check("the last of several dicts", figures(f"{STATS}\n{later}")[0][4:6], (7168, 4096))
log = MESSAGE + "\n" + SECOND.replace("GPU 1", "GPU 2")
check("--gpu", [gpu["gpu"] for gpu in gpus(log, "--gpu", "2")], [2])


# The traceback
def place(log: str) -> tuple[Any, Any]:
    message = gpus(log)[0]["message"]
    return message["site"] and tuple(message["site"].values()), message["phase"]


def traceback(*frames: str) -> str:
    lines = [
        '  File "{}", line {}, in {}\n    code()\n'.format(*frame.split("|")) for frame in frames
    ]
    return "Traceback (most recent call last):\n" + "".join(lines) + "RuntimeError: "


USER = "/job/train.py|7|main"
SITE = ("/job/train.py", 7, "main")
TORCH = "/env/site-packages/torch/"
FORWARD = TORCH + "nn/modules/linear.py|9|forward"
STEP = TORCH + "optim/adam.py|9|step"
for phase, frames in (
    ("setup", [TORCH + "nn/modules/module.py|9|_apply"]),
    ("optimizer", [STEP]),
    ("forward", [STEP, FORWARD]),
    ("backward", [TORCH + "autograd/__init__.py|9|backward", FORWARD]),
):
    log = traceback("/job/train.py|1|<module>", USER, *frames) + MESSAGE
    check(f"the user's line, in {phase}", place(log), (SITE, phase))
check("not that of another error", place(traceback(USER) + "bad shape\n" + MESSAGE), (None, None))
log = (
    traceback(
        r"D:\new\train.py|7|main", r"D:\env\Lib\site-packages\torch\nn\modules\linear.py|9|forward"
    )
    + MESSAGE
)
for name, text in (("plain", log), ("in JSON", json.dumps({"error": log}))):
    check(f"a Windows path, {name}", place(text), ((r"D:\new\train.py", 7, "main"), "forward"))

# What is not explained
for text, part in (
    ("epoch 1: loss 0.5\n", "holds no out-of-memory error"),
    ("Allocated memory: 3.20 GB\nnum_ooms: 0\n", "holds no out-of-memory error"),
    ("RuntimeError: CUDA error: out of memory\n", "not from PyTorch's allocator"),
    ("torch.OutOfMemoryError: Allocation on device \n", "backend:native"),
    (
        "DefaultCPUAllocator: can't allocate memory: you tried to allocate 4096 bytes.",
        "host's memory",
    ),
    (
        "MPS backend out of memory (...). Tried to allocate 1.00 GB on private pool.",
        "MPS",
    ),
    (f"# {MESSAGE}\nalloc a 1MiB\nfree b\n", "line 3"),
):
    check_contains(f"refused: {text[:40]!r}", refusal(text), part)
check("a trace that quotes a message", "message" in gpus(f"# {MESSAGE}\nalloc a 1MiB\n")[0], False)
check_contains(
    "no replay of a log", refusal(MESSAGE, "explain", "-", "--capacity", "24GiB"), "needs a trace"
)
check_contains("no such GPU", refusal(MESSAGE, "explain", "-", "--gpu", "0"), "names GPU 0")
for name, text in (
    ("a message", MESSAGE),
    ("JSON", json.dumps(STATS)),
    ("a long log", "step\n" * 20000 + MESSAGE),
):
    check_contains(f"fit, given {name}", refusal(text, "fit", "-"), "use `vramsim explain`")
check("a pipe needs no operand", run(MESSAGE.encode(), "explain").stdout[:13], b"GPU 1 is full")

finish()
