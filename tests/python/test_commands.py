import html
import json
import os
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pytest
import vramsim

MIB = 1 << 20
TRACES = Path(os.environ["SOURCE_DIR"], "traces")
LLAMA = str(TRACES / "llama-varlen.pickle.zst")
PINNED = str(TRACES / "pinned-segment.cap8192.pickle.zst")
KEEP = str(TRACES / "alternating-keep.pickle.zst")
GRU = [str(TRACES / f"gru-{kind}.pickle.zst") for kind in ("no-grad", "grad")]
DECODERS = [str(TRACES / f"decoder-{verb}-gates.pickle.zst") for verb in ("drops", "keeps")]
GPT2 = [str(TRACES / f"programs/gpt2.b{batch}-l512.pickle.zst") for batch in (2, 3)]


def command(*words):
    done = subprocess.run([os.environ["VRAMSIM"], *words], capture_output=True, text=True)
    assert done.stdout, done.stderr
    return done.stdout


def snapshot_of(path):
    return pickle.loads(subprocess.check_output(["zstd", "-dc", path]))


@pytest.mark.parametrize(
    "name, paths, keywords, flags",
    [
        ("info", [KEEP], {"gpu": 0}, "--gpu 0"),
        ("replay", [KEEP, PINNED], {}, ""),
        (
            "replay",
            [KEEP],
            {"policies": ["torch", "bfc"], "capacity": "4GiB", "what_if": "merge-streams"},
            "-p torch -p bfc --capacity 4GiB --what-if merge-streams",
        ),
        ("explain", [PINNED], {}, ""),
        ("explain", [KEEP], {"at": "end", "top": 1, "stacks": True}, "--at end --top 1 --stacks"),
        ("explain", [KEEP], {"at": 7, "no_advice": True}, "--at 7 --no-advice"),
        ("explain", GRU, {}, ""),
        ("explain", GRU, {"no_advice": True, "limit": 2**31}, "--no-advice --limit 2147483648"),
        ("fit", GRU, {}, ""),
        ("tune", GRU, {}, ""),
        ("fit", [KEEP], {"policies": "torch", "limit": 5000 * MIB}, "-p torch --limit 5000MiB"),
        ("tune", [PINNED], {"without": ["expandable_segments"]}, "--without expandable_segments"),
        ("compare", DECODERS, {"fail_on": "peak_reserved>+5%"}, "--fail-on peak_reserved>+5%"),
        ("compare", [KEEP], {"new": "cuda-malloc"}, "--new cuda-malloc"),
        ("scale", GPT2, {"from_": [2, 3], "to": [8]}, "--from 2,3 --to 8"),
    ],
)
def test_a_result_is_the_commands(name, paths, keywords, flags):
    result = getattr(vramsim, name)(*paths, **keywords)
    words = [name, *paths, *flags.split(), "--no-db"]
    assert result.to_dict() == json.loads(command(*words, "--format", "json"))
    assert f"{result}\n" == command(*words)
    assert os.listdir() == []


def test_the_module_runs_the_command():
    output = subprocess.check_output([sys.executable, "-m", "vramsim", "info", LLAMA], text=True)
    assert "6,118 MiB" in output


def test_every_kind_of_source_gives_the_real_peak():
    trace = vramsim.Trace(LLAMA)
    sources = [LLAMA, Path(LLAMA), snapshot_of(LLAMA), trace, pickle.loads(pickle.dumps(trace))]
    runs = vramsim.replay(sources, policies="recorded").runs
    assert [(run.peak_reserved, run.fidelity) for run in runs] == [(6118 * MIB, "exact")] * 5


def test_a_list_of_segments_is_one_source():
    segments = snapshot_of(KEEP)["segments"]
    reserved = sum(segment["total_size"] for segment in segments)
    assert vramsim.explain(segments).gpus[0].reserved == reserved


@pytest.mark.parametrize("function", [vramsim.explain, vramsim.fit, vramsim.tune])
def test_ranks_in_memory_get_the_answer_of_their_files(function):
    names = ["snapshot-0", "snapshot-1"]
    for name, path in zip(names, GRU):
        Path(name).write_bytes(Path(path).read_bytes())
    expected = function(names).to_dict()
    for name in names:
        os.remove(name)
    result = function([snapshot_of(path) for path in GRU])
    assert result.to_dict() == expected
    assert "vramsim explain" not in repr(result)


def test_a_request_larger_than_the_card_is_itself_at_fault():
    Path("job.trace").write_text("alloc a 64MiB\nalloc b 256GiB\n")
    assert "request alone" in repr(vramsim.explain("job.trace", capacity="4GiB"))
    assert "request alone" not in repr(
        vramsim.explain("job.trace", capacity=f"{(256 << 10) + 2}MiB")
    )


def test_a_whole_float_is_a_size():
    assert vramsim.replay(KEEP, policies="torch", capacity=24e9).runs[0].capacity == 24 * 10**9


def test_labels_are_stored_and_compared():
    for label, path in zip(("old", "new"), DECODERS):
        vramsim.replay(path, policies="recorded", label=label, name="decoder")
    assert vramsim.compare("old", "new").pairs[0].verdict == "regression"


@pytest.mark.parametrize(
    "source, keywords, cause",
    [
        ("absent.pickle", {}, "absent.pickle"),
        ({"weights": [1.0]}, {}, "snapshot"),
        (KEEP + "\0", {}, "null character"),
        ([], {}, "give a trace"),
        (None, {}, "not NoneType"),
        (KEEP, {"capacity": "plenty"}, "plenty"),
        (KEEP, {"capacity": -1}, "-1"),
        (KEEP, {"capacity": 0}, "above 0"),
        (KEEP, {"policies": ["torhc"]}, "torhc"),
        (KEEP, {"what_if": "wishing"}, "merge-streams"),
        (KEEP, {"gpu": -1}, "whole number"),
        (KEEP, {"gpu": 3}, "GPU 3"),
    ],
)
def test_bad_input_names_its_cause(source, keywords, cause):
    with pytest.raises(vramsim.Error, match=cause):
        vramsim.replay(source, **keywords)


def test_a_mistyped_name_is_refused():
    with pytest.raises(TypeError, match="capacty"):
        vramsim.fit(KEEP, capacty="1GiB")
    with pytest.raises(AttributeError, match="peak_reserved"):
        vramsim.info(KEEP).gpus[0].peak  # noqa: B018


def test_results_and_errors_cross_processes():
    with ProcessPoolExecutor(2) as pool:
        results = list(pool.map(vramsim.explain, GRU))
        assert isinstance(pool.submit(vramsim.info, "absent").exception(), vramsim.Error)
    assert [repr(result) for result in results] == [repr(vramsim.explain(path)) for path in GRU]
    assert results[0].gpus[0].verdict == "ok"


def test_an_interrupt_cancels_the_rest(request):
    """The first input is a pipe, so the library is at work until this test lets it go on."""
    # A shell starts its background jobs with SIGINT ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    os.mkfifo("first.trace")
    os.mkfifo("second.trace")
    writers = []

    def interrupt():
        writers.append(open("first.trace", "w"))  # noqa: SIM115
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        vramsim.replay("first.trace", "second.trace", jobs=1)
    with writers[0] as first:
        first.write("alloc a 1\n")
    for thread in threading.enumerate():
        if thread.name == "vramsim":
            thread.join(30)  # it would wait for ever, had it gone on to the second
            assert not thread.is_alive()


def test_a_notebook_gets_the_page_with_text_as_text():
    attack = '"><script>alert(1)</script>'
    result = vramsim.replay(vramsim.Trace(Path(KEEP).read_bytes(), attack), name=attack)
    page = result.to_html()
    assert "<svg" in page and "alert(1)" in page and "<script>alert" not in page
    frame = result._repr_html_()
    assert frame.count("<") == 2
    assert html.unescape(frame.partition('srcdoc="')[2].partition('"')[0]) == page


def test_a_page_has_maps_only_of_the_trace_that_was_replayed():
    Path("job.trace").write_text("alloc a 30MiB\n")
    drawn, outdated = (vramsim.replay("job.trace", policies="torch") for _ in range(2))
    assert "Inside the peak" in drawn.to_html() and "no map" not in drawn.to_html()
    Path("job.trace").write_text("alloc a 70MiB\n")
    assert "30 MiB" in outdated.to_html() and "70 MiB" not in outdated.to_html()
    assert pickle.loads(pickle.dumps(drawn)).to_html() == drawn.to_html()
    assert os.listdir() == ["job.trace"]


@pytest.mark.parametrize("read", [str, snapshot_of])
@pytest.mark.parametrize("paths", [GRU[1:], GRU])
def test_an_explanation_keeps_its_words_and_gains_the_plots(paths, read):
    result = vramsim.explain([read(path) for path in paths], at="end")
    plain, drawn = pickle.loads(pickle.dumps(result)).to_html(), result.to_html()
    assert "Inside the peak" not in plain and "Inside the peak" in drawn
    words = plain.partition("<main>")[2].partition("</main>")[0].strip()
    assert words and words in drawn
    assert drawn.count("<article") == 1


def test_tables():
    pytest.importorskip("pandas")
    replayed = vramsim.replay(LLAMA, policies=["recorded", "torch,expandable_segments:True"])
    real_peaks = [6118 * MIB, 5636 * MIB]
    assert list(replayed.to_pandas().peak_reserved) == real_peaks
    assert list(replayed.to_pandas("timeline").groupby("policy").reserved.max()) == real_peaks
    explained = vramsim.explain(LLAMA, no_advice=True)
    live = explained.gpus[0].breakdown.live
    assert explained.to_pandas("sites").bytes.sum() == live
    assert explained.to_pandas("roles").bytes.sum() == live
    assert list(vramsim.compare(*GRU).to_pandas("runs").side) == ["base", "new"]
    with pytest.raises(vramsim.Error, match="only runs, timeline"):
        replayed.to_pandas("roles")
