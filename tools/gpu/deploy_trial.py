"""Holds `vramsim deploy paged` to PyTorch's allocator and to the simulator; prints Markdown.

    deploy_trial.py [PROGRAM...]

The allocators' processes live side by side and take turns. Recordings go to the current folder.
"""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

PROGRAMS = "small_transformer", "changing_lengths", "streams", "graph"
FULL_CARD_PROGRAM = "changing_lengths"
EXPANDABLE = "expandable_segments:True"
DEPLOY = "vramsim", "deploy", "paged", "--"
TURNS, STEPS_IN_TURN = 21, 5
MIB = 1 << 20


class Process:
    def __init__(self, program: str, *wrapper: str, settings: str = "") -> None:
        script = str(Path(__file__).with_name("deploy_programs.py"))
        self.process = subprocess.Popen(
            [*wrapper, sys.executable, script, program],
            env={**os.environ, "PYTORCH_CUDA_ALLOC_CONF": settings},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.turns: list[dict[str, Any]] = []
        self.error: str | None = None

    def start(self, **memory: int) -> Process:
        print(json.dumps(memory), file=self.process.stdin, flush=True)
        return self

    def take_turn(self) -> None:
        if self.error:
            return
        assert self.process.stdout
        print(STEPS_IN_TURN, file=self.process.stdin, flush=True)
        answer = json.loads(self.process.stdout.readline())
        self.error = answer.get("error")
        if not self.error:
            self.turns.append(answer)

    def losses(self) -> list[str]:
        return [loss for turn in self.turns for loss in turn["losses"]]


def run_in_turns(*processes: Process) -> None:
    for turn in range(TURNS):
        for process in processes[:: 1 if turn % 2 else -1]:
            process.take_turn()
    for process in processes:
        process.process.communicate()


def ask(command: str, program: str, *flags: str) -> Any:
    arguments = ["vramsim", command, f"{program}.pickle", *flags, "--no-db", "--format", "json"]
    return json.loads(subprocess.run(arguments, stdout=subprocess.PIPE, check=True).stdout)


def smallest_cards(program: str) -> list[int]:
    """Under PyTorch's defaults, expandable segments and paged."""
    fits = ask("fit", program, "-ptorch", f"-ptorch,{EXPANDABLE}", "-ppaged")["fits"]
    return [fit["min_capacity"] for fit in fits]


def time_against(process: Process, rival: Process) -> str:
    """The median over turns, all but the first."""
    pairs = list(zip(process.turns, rival.turns))[1:]
    ratio = statistics.median(ours["seconds"] / theirs["seconds"] for ours, theirs in pairs)
    seconds = statistics.median(ours["seconds"] for ours, _ in pairs)
    return f"{1000 * seconds / STEPS_IN_TURN:.1f} ms, {ratio - 1:+.1%}"


def describe(process: Process, native: Process, rival: Process, simulated: Any) -> str:
    if process.error:
        return process.error
    last = process.turns[-1]
    return (
        f"{'equal' if process.losses() == native.losses() else 'DIFFERENT'} | "
        f"{last['peak_reserved']:,} | {simulated['peak_reserved']:,} | "
        f"{last['retries']}, {simulated['retries']} | {time_against(process, rival)}"
    )


def try_program(program: str, native: Process) -> None:
    limit = smallest_cards(program)[2] * 102 // 100 // (2 * MIB) * (2 * MIB)
    rival = Process(program, settings=EXPANDABLE).start()
    roomy = Process(program, *DEPLOY).start()
    tight = Process(program, *DEPLOY).start(limit=limit)
    run_in_turns(rival, roomy, tight)
    for name, process, flags in ("ample", roomy, []), ("tight", tight, [f"--limit={limit}"]):
        simulated = ask("replay", program, "-ppaged", *flags)["runs"][0]
        print(f"| {program} | {name} | {describe(process, native, rival, simulated)} |", flush=True)


def try_full_card(program: str, native: Process) -> None:
    """The driver itself refuses, so each process has the card to itself."""
    alone = Process(program, *DEPLOY)
    processes = {
        "defaults": Process(program),
        EXPANDABLE: Process(program, settings=EXPANDABLE),
        "paged": Process(program, *DEPLOY),
    }
    run_in_turns(alone.start())
    cards = smallest_cards(program)
    capacity = (min(cards[:2]) + cards[2]) // 2
    print(f"\n{program} with {capacity / MIB:,.0f} MiB left for its tensors:\n")
    for (name, process), card in zip(processes.items(), cards):
        run_in_turns(process.start(room=capacity + alone.turns[-1]["outside"]))
        outcome = f"ran out of memory in turn {len(process.turns) + 1}: {process.error}"
        if not process.error:
            equal = "equal" if process.losses() == native.losses() else "DIFFERENT"
            outcome = (
                f"finished, with {equal} losses and {process.turns[-1]['retries']} retries; "
                f"a step against one with ample memory: {time_against(process, alone)}"
            )
        print(f"- {name}, predicted to need {card / MIB:,.0f} MiB, {outcome}", flush=True)


def main() -> None:
    programs = sys.argv[1:] or PROGRAMS
    natives = {
        program: Process(program, "vramsim", "record", f"-o{program}.pickle", "--").start()
        for program in programs
    }
    run_in_turns(*natives.values())
    print("| Program | Memory | Losses | Peak reserved | Simulated | Retries, simulated | Step |")
    print("| --- " * 7 + "|")
    for program in programs:
        try_program(program, natives[program])
    if FULL_CARD_PROGRAM in programs:
        try_full_card(FULL_CARD_PROGRAM, natives[FULL_CARD_PROGRAM])


if __name__ == "__main__":
    main()
