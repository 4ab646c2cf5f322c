"""What only a terminal shows: colour, progress and Ctrl-C."""

import os
import pty
import signal
import sqlite3
import subprocess
import tempfile

VRAMSIM = os.environ["VRAMSIM"]
TRACE = os.path.join(os.environ["SOURCE_DIR"], "traces", "llama-varlen.pickle.zst")
ESCAPE = b"\x1b["
results = []


def check(name, held):
    results.append(held)
    print(f"{'ok' if held else 'not ok'} {len(results)} - {name}")


def start(words, **variables):
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **variables}
    process = subprocess.Popen(
        [VRAMSIM, *words],
        stdout=theirs,
        stderr=theirs,
        env=environment,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    os.close(theirs)
    return process, ours


def read(terminal, until=None):
    seen = b""
    while not (until and until in seen):
        try:
            chunk = os.read(terminal, 4096)
        except OSError:
            break
        if not chunk:
            break
        seen += chunk
    return seen


def screen_of(words, **variables):
    process, terminal = start(words, **variables)
    seen = read(terminal)
    process.wait()
    return seen


def is_plain(output):
    return output and ESCAPE not in output


BOLD = ESCAPE + b"1m"
check("a terminal gets colour", BOLD in screen_of(["policies"]))
check("but not with NO_COLOR", is_plain(screen_of(["policies"], NO_COLOR="1")))
check("nor if it is dumb", is_plain(screen_of(["policies"], TERM="dumb")))

piped = subprocess.run([VRAMSIM, "replay", *[TRACE] * 6, "--no-db"], capture_output=True)
check("a pipe gets neither colour nor progress", is_plain(piped.stdout + piped.stderr))

with tempfile.TemporaryDirectory() as folder:
    database = os.path.join(folder, "runs.db")
    process, terminal = start(["replay", *[TRACE] * 5000, "-j", "1", "--db", database])
    check("long work shows progress", b" of 5000" in read(terminal, until=b" of 5000"))
    check("and then an estimate", b" left" in read(terminal, until=b" left"))
    process.send_signal(signal.SIGINT)
    rest = read(terminal)
    check("Ctrl-C ends it as the shell expects", process.wait() == -signal.SIGINT)
    check("and erases the progress line", rest.endswith(ESCAPE + b"K"))
    stored = sqlite3.connect(database).execute("SELECT count(*) FROM results").fetchone()[0]
    check("the runs that had finished are stored", stored > 0)

print(f"1..{len(results)}")
