"""Prints the results that `measure` left in the current folder, as Markdown."""

import json
import re
import statistics
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

MIB = 1 << 20
POOL = "cuda-async"

Record = dict[str, Any]


def results(prefix: str) -> dict[str, Record]:
    """By the rest of their names. A step that printed nothing is left out."""
    paths = [path for path in sorted(Path().glob(f"{prefix}*.json")) if path.stat().st_size]
    return {path.stem.removeprefix(prefix): json.loads(path.read_text()) for path in paths}


def mib(size: int) -> str:
    return f"{size / MIB:,.0f}"


def table(title: str, heads: str, rows: Iterable[Iterable[object]]) -> None:
    print(f"\n## {title}\n")
    for cells in [heads.split("|"), ["---"] * len(heads.split("|")), *rows]:
        print("|", " | ".join(str(cell) for cell in cells), "|")


def policy_of(run: Record) -> str:
    return re.sub(",dir:[^,]*", "", run["policy"])


def peak(side: Record) -> str:
    return ("OOM at " if side["status"] == "oom" else "") + mib(side["peak_reserved"])


def describe_peak(check: Record) -> str:
    real, predicted = peak(check["real"]), peak(check["predicted"])
    return real if real == predicted else f"{real} ({predicted})"


def describe_counts(check: Record) -> str:
    real, predicted = (
        f"{s['syncs']:,} / {s['retries']}" for s in (check["real"], check["predicted"])
    )
    return real if real == predicted or check["policy"] == POOL else f"{real} ({predicted})"


def show_checks() -> None:
    empty, full = results("validate-"), results("full-")
    for title, found, describe in [
        ("Real peak reserved in MiB (a prediction that differs)", empty, describe_peak),
        ("The same on a full card", full, describe_peak),
        ("Syncs / retries on a full card", full, describe_counts),
    ]:
        policies = list(dict.fromkeys(policy_of(c) for r in found.values() for c in r["checks"]))
        rows = []
        for workload, result in found.items():
            cells = {policy_of(check): describe(check) for check in result["checks"]}
            rows.append([workload, *(cells.get(policy, "failed") for policy in policies)])
        table(title, "|".join(["Workload", *policies]), rows)
    show_totals(
        [check for result in [*empty.values(), *full.values()] for check in result["checks"]]
    )


def show_totals(checks: list[Record]) -> None:
    if not checks:
        return
    modelled = [check for check in checks if check["policy"] != POOL]
    errors = [
        check["predicted"]["peak_reserved"] / check["real"]["peak_reserved"] - 1
        for check in checks
        if check["policy"] == POOL
    ] or [0]

    def agreeing(kind: str) -> str:
        return f"{sum(kind not in check['differences'] for check in modelled)} of {len(modelled)}"

    def total(key: str) -> str:
        return f"{sum(check[key] for check in checks):,}"

    rows: list[list[object]] = [
        ["GPU", f"{checks[0]['gpu_name']}, driver {checks[0]['driver_version']}"],
        ["Runs", len(checks)],
        ["Largest gap to the driver", f"{max(c['driver_largest_gap'] for c in checks):,} bytes"],
        ["Blind peak exact", agreeing("prediction")],
        ["Blind syncs and retries exact", agreeing("counts")],
        ["Placed alike", f"{total('matched')} of {total('allocations')}"],
        ["Blocks that kept their pattern", total("touched_blocks")],
        [f"Error of {POOL}", f"{min(errors):+.1%} to {max(errors):+.1%}"],
        ["Its mean size", f"{statistics.mean(abs(error) for error in errors):.1%}"],
    ]
    table("Totals", "Check|Result", rows)


def show_latency() -> None:
    found = results("latency")
    rows = []
    for real, predicted in zip(
        *(found.get(name, {}).get("runs", []) for name in ("", "-predicted"))
    ):
        times = [real["measured"][f"latency_{kind}_ns"] for kind in ("median", "p99", "worst")]
        calls = [f"{run['driver_us'] / 1000:,.1f}" for run in (real, predicted)]
        rows.append([real["policy"], *calls, *(f"{time / 1000:,.2f}" for time in times)])
    table("Time", "Policy|Driver ms|Predicted ms|Median us|99th pct. us|Worst us", rows)


def show_loop() -> None:
    real = results("real-")
    rows = []
    for name, result in results("predicted-").items():
        run = result["runs"][0]
        counted = f"{real[name]['peak_reserved']:,}" if name in real else "failed"
        rows.append([run["policy"], run["fidelity"], f"{run['peak_reserved']:,}", counted])
    table("The whole loop, in bytes", "Policy|Trust|Predicted|Real", rows)


def show_cupti() -> None:
    counted, infos = results("counted-"), results("info-")
    # Without its cache PyTorch counts nothing, but it makes the same requests.
    counted["torch-uncached"] = counted.get("torch-cached", {})
    rows = []
    for name, result in results("cupti-").items():
        run, own, info = result["runs"][0], counted.get(name, {}), infos[name]
        rows.append(
            [
                name,
                own.get("allocations", "-"),
                info["gpus"][0]["allocations"],
                own.get("peak_bytes", own.get("peak_requested", "-")),
                run["peak_requested"],
                "yes" if "caching allocator" in json.dumps(info) else "no",
            ]
        )
    table("CUPTI", "Program|Its allocations|Recorded|Its peak|Recorded|Cache noticed", rows)


def process_seconds() -> dict[str, float]:
    """By step, from lines such as `NAME: exit status 0 after 12 ms`."""
    lines = Path("steps.txt").read_text().splitlines()
    return {line.split(":")[0]: int(line.split()[-2]) / 1000 for line in lines}


def show_slowdown() -> None:
    loops: dict[tuple[str, str], list[float]] = defaultdict(list)
    processes: dict[tuple[str, str], list[float]] = defaultdict(list)
    seconds = process_seconds()
    for name, result in results("time-").items():
        program, kind, _ = name.split(".")
        loops[program, kind].append(result["seconds"])
        processes[program, kind].append(seconds[f"time-{name}"])
    rows = []
    for (program, kind), times in loops.items():
        median = statistics.median(times)
        change = median / statistics.median(loops[program, "plain"]) - 1
        spread = f"{min(times)} to {max(times)}"
        whole = statistics.median(processes[program, kind])
        rows.append(
            [program, kind, len(times), f"{median:.3f}", spread, f"{change:+.0%}", f"{whole:.2f}"]
        )
    table("Slowdown, in seconds", "Program|Recording|Runs|Loop|Range|Change|Process", rows)


def show_recording_cost() -> None:
    keys = ("step_ms", "us_per_entry", "write_us_per_entry", "file_bytes_per_entry")
    rows = [
        [stacks, *(f"{figures[key]:.1f}" if key in figures else "" for key in keys)]
        for result in results("cost-").values()
        for stacks, figures in result.items()
    ]
    table("Recording PyTorch", "Stacks|Step, ms|Entry, us|Writing it, us|Its bytes", rows)


for show in (show_checks, show_latency, show_loop, show_cupti, show_slowdown, show_recording_cost):
    show()
