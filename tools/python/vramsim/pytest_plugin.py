"""Markers that limit a test's GPU memory or forbid leaks, and an option that stores recordings."""

from __future__ import annotations

import gc
from collections.abc import Generator
from typing import Any

import pytest

from ._batch import default_database
from ._library import Error, library, parse_size
from .commands import explain, replay
from .recording import record, recorder_module, why_not_recordable
from .result import Fields
from .trace import Snapshot, Trace

LIMIT = "gpu_memory_limit"
NO_LEAKS = "no_gpu_leaks"
MOST_LINES = 10
EARLIER = "code from before the recording"  # as `explain` names it
FAULTS = pytest.StashKey[list[str]]()


def pytest_addoption(parser: Any) -> None:
    group = parser.getgroup("vramsim")
    group.addoption("--vramsim-label", metavar="NAME", help="store each test's GPU recording")
    group.addoption("--vramsim-db", metavar="FILE", help="default $VRAMSIM_DB, else vramsim.db")


def pytest_configure(config: Any) -> None:
    for marker in (
        f"{LIMIT}(size): fail if the test's tensors hold more than this on a GPU at once",
        f"{NO_LEAKS}: fail if tensors that the test made on a GPU outlive it",
    ):
        config.addinivalue_line("markers", marker)
    database = config.getoption("vramsim_db") or default_database()
    config.option.vramsim_db = config.invocation_params.dir / database  # tests change the folder


def limit_of(item: Any) -> int | None:
    marker = item.get_closest_marker(LIMIT)
    if marker is None:
        return None
    sizes = [*marker.args, *marker.kwargs.values()]
    if len(sizes) != 1 or sizes[0] is None:
        raise Error(f'{LIMIT} takes one size, as in {LIMIT}("512MiB")')
    return parse_size(sizes[0])


def is_marked(item: Any) -> bool:
    return any(item.get_closest_marker(name) for name in (LIMIT, NO_LEAKS))


def pytest_collection_modifyitems(items: list[Any]) -> None:
    for item in filter(is_marked, items):
        obstacle = why_not_recordable()
        if obstacle:
            item.add_marker(pytest.mark.skip(reason=f"cannot check GPU memory: {obstacle}"))


def size_text(size: int) -> str:
    c = library()
    return c.text(c.vs_size_text(size).text)


def own_sites(gpu: Fields) -> list[Fields]:
    """Not the tensors from before the test, nor the workspaces that a first user pays for."""
    return [
        site
        for site in gpu.sites
        if site.bytes and "workspace" not in site.purpose and site.function != EARLIER
    ]


def describe(finding: str, sites: list[Fields]) -> str:
    lines = [finding]
    for site in sites[:MOST_LINES]:
        place = f"{site.file}:{site.line} in {site.function}" if site.file else site.function
        if site.called_from:
            place += f", called from {site.called_from.file}:{site.called_from.line}"
        lines.append(f"{size_text(site.bytes):>12}  {place}")
    return "\n".join(lines)


def find_faults(trace: Trace, limit: int | None, forbids_leaks: bool) -> list[str]:
    faults = []
    for at_end in explain(trace, at="end", no_advice=True).gpus:
        where = f"on GPU {at_end.gpu}"
        if limit is not None:
            at_peak = explain(trace, at=at_end.floor_event, no_advice=True, gpu=at_end.gpu).gpus[0]
            held = sum(site.bytes for site in own_sites(at_peak))
            if held > limit:
                finding = (
                    f"Tensors held {size_text(held)} {where}; the limit is {size_text(limit)}:"
                )
                faults.append(describe(finding, own_sites(at_peak)))
        leaked = sum(site.bytes for site in own_sites(at_end))
        if forbids_leaks and leaked:
            finding = f"{size_text(leaked)} of tensors {where} outlived the test:"
            faults.append(describe(finding, own_sites(at_end)))
    return faults


def check_and_store(item: Any, snapshot: Snapshot) -> list[str]:
    # A tensor that an earlier test left still has its stack, and would pass for this test's.
    recorder_module("history").drop_block_stacks(snapshot)
    trace = Trace(snapshot, "recording")
    label, database = item.config.getoption("vramsim_label"), item.config.getoption("vramsim_db")
    if label is not None:
        replay(trace, policies="recorded", label=label, name=item.nodeid, db=database)
    if not is_marked(item):
        return []
    return find_faults(trace, limit_of(item), item.get_closest_marker(NO_LEAKS) is not None)


def has_allocations(snapshot: Snapshot) -> bool:
    traces = snapshot["device_traces"]
    return any(entry["action"] in ("alloc", "oom") for entries in traces for entry in entries)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call(item: Any) -> Generator[None, Any, None]:
    is_wanted = is_marked(item) or item.config.getoption("vramsim_label") is not None
    if not is_wanted or why_not_recordable():
        yield
        return
    import torch

    # So that a test's figures do not depend on the tests before it.
    gc.collect()
    torch.cuda.empty_cache()
    with record() as recording:
        yield
        gc.collect()
    try:
        limit_of(item)
        snapshot = recording._snapshot
        if snapshot and has_allocations(snapshot):
            item.stash[FAULTS] = check_and_store(item, snapshot)
    except Error as error:
        item.stash[FAULTS] = [f"vramsim: {error}"]


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_makereport(item: Any, call: Any) -> None:
    if call.when == "call" and call.excinfo is None and item.stash.get(FAULTS, None):
        try:
            pytest.fail("\n".join(item.stash[FAULTS]), pytrace=False)
        except pytest.fail.Exception:
            call.excinfo = pytest.ExceptionInfo.from_current()


def pytest_terminal_summary(terminalreporter: Any, config: Any) -> None:
    obstacle = config.getoption("vramsim_label") is not None and why_not_recordable()
    if obstacle:
        terminalreporter.write_line(f"vramsim stored no recording: {obstacle}")
