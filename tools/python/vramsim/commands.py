"""The commands as functions. Keywords are their flags, and docs/commands.md describes those."""

from __future__ import annotations

import contextlib
import tempfile
import threading
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Callable

from ._batch import (
    Batch,
    Options,
    Source,
    Sources,
    Words,
    as_list,
    as_trace,
    default_database,
    whole_number,
)
from ._library import Error, PathLike, encode, library
from .result import Result, Row

if TYPE_CHECKING:
    from typing_extensions import Unpack

SAMPLE_FIELDS = ("event", "reserved", "allocated", "requested", "flushes", "retries", "failures")
MOST_VALUE = 2**63


@contextlib.contextmanager
def freeing(made: Any, free: Any) -> Iterator[Any]:
    try:
        yield made
    finally:
        free(made)


def render(document: Any, output_format: int) -> str:
    c = library()
    style = c.ffi.new("vs_style *", {"format": output_format})
    with freeing(c.make(c.vs_render, document, style), c.free) as text:
        return c.text(text)


def timeline_of(runs: Iterable[Any]) -> list[Row]:
    rows = []
    for run in filter(None, runs):
        where = {"trace": library().text(run.trace), "gpu": run.spec.gpu}
        where["policy"] = library().text(run.policy)
        for index in range(run.sample_count):
            sample = run.samples[index]
            rows.append({**where, **{name: getattr(sample, name) for name in SAMPLE_FIELDS}})
    return rows


def result_of(document: Any, runs: Iterable[Any]) -> Result:
    c = library()
    formats = (c.VS_FORMAT_JSON, c.VS_FORMAT_TABLE, c.VS_FORMAT_HTML)
    json_text, text, page = (render(document, output_format) for output_format in formats)
    return Result(json_text, text, page, timeline_of(runs))


def to_result(document: Any, runs: Iterable[Any] = (), plots: Any = None) -> Result:
    """Takes over the document. `plots` are the vs_detail_options of its page."""
    c = library()
    with freeing(document, c.vs_document_free):
        if plots:
            with freeing(c.make(c.vs_find_details, plots), c.vs_details_free) as details:
                c.call(c.vs_document_draw, document, details)
        return result_of(document, runs)


def plots_of(batch: Batch, **subject: Any) -> Any:
    shared = {"workers": batch.c.workers, "plugin_path": batch.c.replay.conditions.plugin_path}
    return batch.new("vs_detail_options *", {**shared, **subject})


def answer(batch: Batch, find: Any, options: Any, free: Any, show: Callable[..., Result]) -> Result:
    def work() -> Result:
        with freeing(library().make(find, batch.c, options), free) as found:
            return show(found)

    return batch.run(work)


def info(source: Source, *, gpu: int | None = None) -> Result:
    """What a trace holds. Nothing is simulated."""
    c, trace = library(), as_trace(source)
    number = -1 if gpu is None else whole_number("gpu", gpu)
    return to_result(c.make(c.vs_trace_document, trace._handle, encode(trace.name), number))


def replay(
    *sources: Sources,
    label: str | None = None,
    name: str | None = None,
    db: PathLike | None = None,
    check: bool = False,
    device: str = "sim",
    touch: bool = False,
    **options: Unpack[Options],
) -> Result:
    """What each policy does with each trace. With `label` or `db`, the runs are stored."""
    c, batch = library(), Batch(sources, options)
    batch.c.workload = batch.string(name)
    batch.c.database = batch.string(default_database() if db is None and label is not None else db)
    batch.c.replay.device = batch.string(None if device == "sim" else device)
    batch.c.replay.check, batch.c.replay.touch = bool(check), bool(touch)

    def work() -> Result:
        with replaying(batch, label) as runs:
            made = [runs.items[index] for index in range(runs.count)]
            document = c.make(c.vs_runs_document, runs, c.VS_RUNS_SIDE_BY_SIDE)
            if device != "sim":
                return to_result(document, made)
            return to_lazy_result(document, made, batch, c.vs_document_draw, label)

    return batch.run(work)


@contextlib.contextmanager
def replaying(batch: Batch, label: str | None) -> Iterator[Any]:
    c = library()
    with freeing(batch.new("vs_run_list *"), c.vs_run_list_clear) as runs:
        c.call(c.vs_replay_batch, batch.c, batch.string(label), runs)
        yield runs


def to_lazy_result(
    document: Any, runs: list[Any], batch: Batch, add_plots: Any, label: str | None = None
) -> Result:
    """Takes over the document. Its plots take more replays, so they wait until it is shown."""
    c = library()
    document = c.ffi.gc(document, c.vs_document_free)
    digests = {run.digest for run in runs}
    drawing = threading.Lock()  # an interrupted drawing may still be at work

    def draw() -> str:
        with drawing, contextlib.ExitStack() as made:
            # The details are found from stored traces.
            folder = made.enter_context(tempfile.TemporaryDirectory())
            batch.c.database = batch.string(f"{folder}/runs.db")
            again = made.enter_context(replaying(batch, label))
            if not digests <= {again.items[index].digest for index in range(again.count)}:
                raise Error("the traces have changed")
            plots = plots_of(batch, runs=again)
            plots.store = c.make(c.vs_store_open, batch.c.database, c.VS_STORE_READ)
            made.callback(c.vs_store_close, plots.store)
            details = c.make(c.vs_find_details, plots)
            made.callback(c.vs_details_free, details)
            c.call(add_plots, document, details)
            return render(document, c.VS_FORMAT_HTML)

    result = result_of(document, runs)
    result._draw = lambda: batch.run(draw)
    return result


def answer_for_job(batch: Batch, find: Any, options: Any) -> Result:
    c = library()
    return answer(batch, find, options, c.vs_job_free, showing(c.vs_job_document, 0))


def as_flags(keywords: dict[str, Any]) -> list[str]:
    """The command line's words for these keywords."""
    flags = []
    for keyword, given in keywords.items():
        flag = "--policy" if keyword == "policies" else "--" + keyword.replace("_", "-")
        for value in given if isinstance(given, (list, tuple)) else [given]:
            if value is not None and value is not False:
                flags.append(flag if value is True else f"{flag}={value}")
    return flags


def read_moment(at: str | int, batch: Batch) -> dict[str, Any]:
    c = library()
    if isinstance(at, int):
        return {"at": c.VS_AT_EVENT, "event": whole_number("at", at, MOST_VALUE)}
    for moment in (c.VS_AT_OOM, c.VS_AT_PEAK, c.VS_AT_END):
        if at == c.text(c.vs_moment_name(moment)):
            return {"at": moment}
    return {"at": c.VS_AT_MARK, "mark": batch.string(at.removeprefix("mark:"))}


def explain(
    *sources: Sources,
    at: str | int | None = None,
    top: int | None = None,
    stacks: bool = False,
    no_advice: bool = False,
    **options: Unpack[Options],
) -> Result:
    """Where the memory is, and why a request failed. A path may also be that of a log."""
    c, batch = library(), Batch(sources, options)
    own = {"with_stacks": bool(stacks), "skips_advice": bool(no_advice)}
    moment = {} if at is None else read_moment(at, batch)
    lines = 5 if top is None else whole_number("top", top)

    def show_job(job: Any) -> Result:
        if top is None and not stacks:
            flags = as_flags({"at": at, "no_advice": bool(no_advice), **options})
            words = batch.new("char *[]", [batch.string(flag) for flag in flags])
            document = c.make(c.vs_brief_job_document, job, words, len(flags))
        else:
            document = c.make(c.vs_job_document, job, lines)
        batch.keep_only(job.worst)
        return to_explanation(document, job.explanations, batch)

    def show(found: Any) -> Result:
        return to_explanation(c.make(c.vs_explanations_document, found, lines), found, batch)

    asked = batch.new("vs_explain_options *", {**own, **moment})
    if c.vs_is_job(batch.c):
        return answer(batch, c.vs_explain_job, asked, c.vs_job_free, show_job)
    return answer(batch, c.vs_explain, asked, c.vs_explanations_free, show)


def to_explanation(document: Any, found: Any, batch: Batch) -> Result:
    runs = [found.items[index].run for index in range(found.count) if found.items[index].run]
    if not runs:  # as for a log
        return to_result(document)
    if not batch.c.policy_count:
        batch.set_policies("recorded")
    return to_lazy_result(document, runs, batch, library().vs_document_append_plots)


def showing(make_document: Any, *arguments: Any) -> Callable[[Any], Result]:
    return lambda found: to_result(library().make(make_document, found, *arguments))


def fit(*sources: Sources, exhaustive: bool = False, **options: Unpack[Options]) -> Result:
    """The smallest capacity that a trace fits in."""
    c, batch = library(), Batch(sources, options)
    asked = batch.new("vs_fit_options *", {"exhaustive": bool(exhaustive)})
    if c.vs_is_job(batch.c):
        return answer_for_job(batch, c.vs_fit_job, asked)
    return answer(batch, c.vs_find_fits, asked, c.vs_fits_free, showing(c.vs_fits_document))


def tune(*sources: Sources, without: Words = (), **options: Unpack[Options]) -> Result:
    """The best PyTorch settings."""
    c, batch = library(), Batch(sources, options)
    ruled_out = batch.string(",".join(as_list(without)) or None)
    asked = batch.new("vs_tune_options *", {"without": ruled_out})
    if c.vs_is_job(batch.c):
        return answer_for_job(batch, c.vs_tune_job, asked)
    return answer(batch, c.vs_tune, asked, c.vs_tunings_free, showing(c.vs_tunings_document))


def scale(
    *sources: Sources, from_: Sequence[int], to: Sequence[int] = (), **options: Unpack[Options]
) -> Result:
    """Memory at other batch sizes or lengths. `from_` has the value of each trace."""
    c, batch = library(), Batch(sources, options)
    asked = batch.new("vs_scale_options *")
    for field, given in (("from", from_), ("to", to)):
        values = [whole_number(f"each of {field}", value, MOST_VALUE) for value in given]
        setattr(asked, field, batch.new("uint64_t[]", values))
        setattr(asked, f"{field}_count", len(values))
    return answer(batch, c.vs_scale, asked, c.vs_scaling_free, showing(c.vs_scaling_document))


def compare(
    *sources: Sources,
    fail_on: Words = (),
    base: str | None = None,
    new: str | None = None,
    top: int = 3,
    sites: int = 5,
    name: str | None = None,
    db: PathLike | None = None,
    **options: Unpack[Options],
) -> Result:
    """What changed between two traces or labels, or with `new` between two policies, and why."""
    c, batch = library(), Batch(sources, options)
    batch.c.workload = batch.string(name)
    batch.c.database = batch.string(default_database() if db is None else db)
    rules = batch.new("vs_rule[]", len(as_list(fail_on)))
    for index, rule in enumerate(as_list(fail_on)):
        c.call(c.vs_rule_parse, encode(rule), rules + index)
    asked = batch.new("vs_compare_options *", {"rules": rules, "rule_count": len(rules)})
    asked.base_policy, asked.new_policy = batch.string(base), batch.string(new)
    asked.keeps_traces = True
    style = batch.new("vs_comparison_style *", {"format": c.VS_FORMAT_JSON})
    style.most_explained, style.most_sites = whole_number("top", top), whole_number("sites", sites)

    def show(found: Any) -> Result:
        document = c.make(c.vs_comparison_document, found, style)
        runs = (run for index in range(found.pair_count) for run in found.pairs[index].runs)
        return to_result(document, runs, plots_of(batch, comparison=found))

    return answer(batch, c.vs_find_comparison, asked, c.vs_comparison_free, show)
