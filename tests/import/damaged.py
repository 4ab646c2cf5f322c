"""Pickles that are damaged or hold more than data: exit 2, with the file, offset and cause."""

import collections
import gzip
import os
import pickle
import random
import re
import tempfile
from pathlib import Path

from harness import check, check_contains, entries, finish, recording, run, with_entries, without

SNAPSHOT = recording("tiny-tensor")
FOLDER = tempfile.TemporaryDirectory()
FILE = Path(FOLDER.name, "snapshot.json")
START = b"\x80\x04"


def refusal(given):
    """The message, less the file's name; or whatever else happened."""
    FILE.write_bytes(given if isinstance(given, bytes) else pickle.dumps(given))
    done = run(b"", "info", FILE)
    prefix = f"vramsim: {FILE}: "
    message = done.stderr.decode(errors="replace")
    if done.returncode == 2 and not done.stdout and message.startswith(prefix):
        return message[len(prefix) :]
    return f"exit {done.returncode}"


def refuses(name, given, part):
    check_contains(name, refusal(given), part)


def test_cut_off():
    for protocol in range(2, pickle.HIGHEST_PROTOCOL + 1):
        whole = pickle.dumps(SNAPSHOT, protocol)
        lengths = [2, *random.Random(protocol).sample(range(3, len(whole)), 12), len(whole) - 1]
        pattern = re.compile(r"at byte offset (\d+): the file ends inside .* cut-off")
        found = [(length, pattern.match(refusal(whole[:length]))) for length in lengths]
        # The offset is that of the unfinished item, the longest of which is a path.
        missed = [
            length for length, match in found if not match or not 0 <= length - int(match[1]) < 200
        ]
        check(f"protocol {protocol}, cut off anywhere, says so and where", missed, [])
    packed = bytearray(gzip.compress(pickle.dumps(SNAPSHOT)))
    packed[-6] ^= 1
    refuses("a wrong checksum after the pickle's end", bytes(packed), "gzip data is damaged")


def test_code():
    opcodes = "GLOBAL STACK_GLOBAL REDUCE BUILD NEWOBJ NEWOBJ_EX INST OBJ EXT1 EXT2 EXT4 PERSID"
    for name in [*opcodes.split(), "BINPERSID"]:
        opcode = getattr(pickle, name)
        want = (
            f"at byte offset 3: this pickle imports or calls Python code (opcode 0x{opcode.hex()})"
        )
        refuses(f"{name} is refused", START + b"]" + opcode + b"os\ngetcwd\n.", want)

    witness = Path(FOLDER.name, "witness")

    class Call:
        def __reduce__(self):
            return os.mkdir, (str(witness),)

    for protocol in range(2, pickle.HIGHEST_PROTOCOL + 1):
        given = pickle.dumps({**SNAPSHOT, "extra": Call()}, protocol)
        refuses(f"a call inside a snapshot, protocol {protocol}", given, "Nothing was executed")
    refused = run(given, "info", "-").returncode == 2
    check("and it was not made", (refused, witness.exists()), (True, False))
    refuses("a pickled state dict", collections.OrderedDict(weight=[1.0]), "model checkpoint")


def test_broken_opcodes():
    cases = {
        b"]\xff": "offset 3: the pickle is damaged: unknown opcode 0xff",
        b"h\x05": "offset 4: the pickle is damaged: it refers to an object that it never defined",
        b"]e": "offset 4: the pickle is damaged: it uses a mark that was never set",
        b"]a": "offset 4: the pickle is damaged: it uses a value that is not there",
        b".": "offset 3: the pickle is damaged: it uses a value that is not there",
        b"]r\xff\xff\xff\x7f": "offset 8: the pickle is damaged: a memo slot is out of sequence",
        b"K\1K\2a": "offset 7: it appends to something that is not a list",
        b"]K\1K\2s": "offset 8: it sets items of something that is not a dict",
        b"}(K\1u": "offset 7: a key has no value",
        b"\x8d" + b"\xff" * 8: "offset 11: a string of 18,446,744,073,709,551,615 bytes is longer",
        b"(" * 1001: "offset 1003: it nests deeper than the limit of 1000",
    }
    for body, want in cases.items():
        refuses(want.rsplit(": ", 1)[1], START + body + b"\0" * 20, want)


def test_wrong_content():
    first = entries(SNAPSHOT)[0]
    segment = SNAPSHOT["segments"][0]
    oversize = {**segment, "blocks": [{"size": segment["total_size"] + 1}]}
    cycle = []
    cycle.append(cycle)
    for name, given, want in (
        ("other data", {"loss": [0.5]}, "not a memory snapshot"),
        ("a list that holds itself", cycle, "not a memory snapshot"),
        ("a snapshot per rank", {"rank0": SNAPSHOT}, "holds snapshots inside"),
        ("a list of snapshots", [SNAPSHOT, SNAPSHOT], "holds snapshots inside"),
        ("no address", with_entries(SNAPSHOT, [without(first, "addr")]), "no valid `addr`"),
        ("a negative size", with_entries(SNAPSHOT, [{**first, "size": -1}]), "no valid `size`"),
        (
            "no action",
            with_entries(SNAPSHOT, [without(first, "action")]),
            "entry 0 has no `action`",
        ),
        ("a segment twice", [segment, dict(segment)], "overlaps another"),
        ("a block too large", [oversize], "does not lie inside"),
    ):
        refuses(name, given, want)


def test_flipped_bytes():
    whole = pickle.dumps(SNAPSHOT)
    chance = random.Random(1)
    statuses = set()
    for _ in range(60):
        flipped = bytearray(whole)
        flipped[chance.randrange(len(whole))] = chance.randrange(256)
        statuses.add(run(bytes(flipped), "replay", "-", "-p", "recorded", "--no-db").returncode)
    check("a changed byte is harmless or refused, and never a crash", statuses, {0, 2})


with FOLDER:
    test_cut_off()
    test_code()
    test_broken_opcodes()
    test_wrong_content()
    test_flipped_bytes()
finish()
