"""What the importers' Python tests share: TAP, running vramsim, and the bundled recordings."""

import csv
import json
import os
import pickle
import subprocess
from pathlib import Path

MIB = 1 << 20
TRACES = Path(os.environ["SOURCE_DIR"], "traces")
_results = []


def check(name, got, want):
    _results.append(got == want)
    print(f"{'ok' if got == want else 'not ok'} {len(_results)} - {name}")
    if got != want:
        print(f"# got:  {got!r:.2000}\n# want: {want!r:.2000}")


def check_contains(name, text, part):
    check(name, part if part in text else text, part)


def finish():
    print(f"1..{len(_results)}")


def run(given, *arguments):
    """Runs vramsim with `given` as its input: bytes as they are, anything else as a pickle."""
    data = given if isinstance(given, bytes) else pickle.dumps(given)
    command = [os.environ["VRAMSIM"], *map(str, arguments)]
    return subprocess.run(command, input=data, capture_output=True, check=False)


def vramsim(given, *arguments):
    done = run(given, *arguments)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


def info(given):
    return json.loads(vramsim(given, "info", "-", "--format", "json"))


def replays(given, policy="recorded"):
    output = vramsim(given, "replay", "-", "-p", policy, "--format", "json", "--no-db")
    return json.loads(output)["runs"]


def replay(given, policy="recorded"):
    return replays(given, policy)[0]


def as_text(given):
    return vramsim(given, "convert", "-", "-").decode()


def unpacked(file_name):
    command = ["zstd", "-dc", TRACES / file_name]
    return subprocess.run(command, capture_output=True, check=True).stdout


def recording(name):
    return pickle.loads(unpacked(f"{name}.pickle.zst"))


def counters(name):
    """What PyTorch itself counted in a recorded run."""
    folder, _, name = name.rpartition("/")
    with open(TRACES / folder / "counters.tsv", encoding="utf-8") as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    workload, _, label = name.partition(".")
    row = next(r for r in rows if (r["workload"], r["label"]) == (workload, label or "default"))
    return {key: int(value) if value.isdigit() else value for key, value in row.items()}


def entries(snapshot):
    return snapshot["device_traces"][0]


def with_entries(snapshot, kept):
    return {**snapshot, "device_traces": [list(kept)]}


def without(value, *keys):
    """A copy in which no dict has these keys. Stacks are shared with the original."""
    if isinstance(value, list):
        return [without(item, *keys) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: item if key == "frames" else without(item, *keys)
        for key, item in value.items()
        if key not in keys
    }


def reserved(snapshot):
    return sum(segment["total_size"] for segment in snapshot["segments"])
