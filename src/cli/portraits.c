/* A run keeps its figures and a coarse timeline. Its map, its call sites and a finer timeline come
 * from replaying its trace once more, and are shown only if that replay is the same run. */
#include "base/arith.h"
#include "base/measured.h"
#include "base/run.h"
#include "base/text.h"
#include "cli/drawing.h"
#include "replay/plan.h"
#include "replay/pool.h"

enum {
    SHORT_HISTORY = 4,     /* runs */
    MOST_CHAPTERS = 16,    /* that get portraits */
    SAMPLE_BUDGET = 48000, /* over the whole page, at about 20 bytes each */
    FEWEST_SAMPLES = 1000, /* of one run */
    MOST_SAMPLES = 8000
};

/* The portraits of one chapter that share a trace. */
typedef struct sitting {
    const vs_cli *cli;
    size_t samples;
    const vs_trace *trace;
    bool loads_outside_code;
    vs_portrait *portraits[VS_MOST_PORTRAITS];
    size_t count;
} sitting;

/* Choosing the runs */

static bool is_among(const vs_run *run, const vs_run *const *chosen, size_t count, bool or_its_like)
{
    for (size_t i = 0; i < count; i++) {
        if (chosen[i] == run || (or_its_like && chosen[i]->digest == run->digest &&
                                 vs_equal(chosen[i]->device, run->device)))
            return true;
    }
    return false;
}

/* All, unless they are too many or a history: then the first, the last, and the newest that differ.
 */
static void choose_runs(vs_chapter *chapter)
{
    const vs_run *chosen[VS_MOST_PORTRAITS] = {chapter->runs.items[0], VS_LAST(&chapter->runs)};
    size_t count = 2;
    bool takes_all = chapter->runs.count <= (chapter->history ? SHORT_HISTORY : VS_MOST_PORTRAITS);
    for (size_t i = chapter->runs.count; i-- > 0 && count < VS_MOST_PORTRAITS;) {
        if (!is_among(chapter->runs.items[i], chosen, count, true))
            chosen[count++] = chapter->runs.items[i];
    }
    VS_EACH (run, &chapter->runs) {
        if (takes_all || is_among(*run, chosen, count, false))
            chapter->portraits[chapter->portrait_count++] = (vs_portrait){.run = *run};
    }
}

/* Replaying them */

static vs_status note_obstacle(vs_portrait *portrait, const char *text, vs_error *error)
{
    vs_explanation_free(portrait->explanation);
    portrait->explanation = NULL;
    return vs_replace_text(&portrait->obstacle, text) ? VS_OK : vs_fail_no_memory(error);
}

/* What stands in the way of one map is said in the report, and does not stop it. */
static vs_status tolerate(vs_portrait *portrait, vs_status status, vs_error *error)
{
    return status == VS_OK || status == VS_NO_MEMORY
               ? status
               : note_obstacle(portrait, error->message, error);
}

static vs_status explain(const sitting *session, vs_portrait *portrait, vs_conditions conditions,
                         vs_error *error)
{
    const vs_run *run = portrait->run;
    conditions.total_memory = run->total_memory;
    conditions.plugin_path = session->cli->plugin_path;
    /* A simulation is sampled like the measured run that it is drawn beside. */
    uint32_t samples = vs_is_measured(run) ? 0 : (uint32_t)session->samples;
    vs_explain_options options = {
        .replay = {.policy = run->policy, .conditions = conditions, .most_samples = samples},
        .skips_advice = true,
        .workers = {.threads = 1},
    };
    size_t gpu_count = vs_trace_describe(session->trace).gpu_count;
    size_t *index = &options.replay.gpu_index;
    while (*index < gpu_count && vs_trace_describe_gpu(session->trace, *index).gpu != run->gpu)
        ++*index;
    vs_explanation_free(portrait->explanation);
    return vs_explain(session->trace, &options, &portrait->explanation, error);
}

/* A run that filled a real card is simulated with what that card had free. */
static vs_conditions room_of(const vs_run *run)
{
    vs_measurement card =
        vs_measured_in(run->measurements, run->measurement_count, VS_MEASURED_CAPACITY);
    bool filled_card = card.number && (run->oom || run->metrics.retries) &&
                       (!run->capacity || card.number < run->capacity);
    return (vs_conditions){.capacity = filled_card ? card.number : run->capacity,
                           .limit = run->limit};
}

/* The room of a `recorded` run may have been inferred, and then `explain` has more to say of it. */
static vs_status explain_as_stored(const sitting *session, vs_portrait *portrait, vs_error *error)
{
    vs_conditions room = room_of(portrait->run);
    if (vs_equal(portrait->run->policy, VS_RECORDED)) {
        VS_TRY(explain(session, portrait, (vs_conditions){0}, error));
        const vs_run *again = portrait->explanation->run;
        if (again->capacity == room.capacity && again->limit == room.limit)
            return VS_OK;
    } else if (!session->loads_outside_code) {
        VS_TRY(vs_choice_check_bundled(portrait->run->policy, error));
    }
    return explain(session, portrait, room, error);
}

static vs_status copy_samples(vs_portrait *portrait, const vs_run *source, vs_error *error)
{
    if (!VS_RESERVE(&portrait->samples, source->sample_count))
        return vs_fail_no_memory(error);
    for (size_t i = 0; i < source->sample_count; i++)
        portrait->samples.items[portrait->samples.count++] = source->samples[i];
    return VS_OK;
}

static vs_status paint(void *context, size_t index, vs_error *error)
{
    const sitting *session = context;
    vs_portrait *portrait = session->portraits[index];
    const vs_run *run = portrait->run;
    VS_TRY(tolerate(portrait, explain_as_stored(session, portrait, error), error));
    if (!portrait->explanation || vs_is_measured(run))
        return VS_OK;
    const vs_run *again = portrait->explanation->run;
    if (again->digest == run->digest && again->metrics.peak_reserved == run->metrics.peak_reserved)
        return copy_samples(portrait, again, error);
    return note_obstacle(portrait,
                         "this version of vramsim replays it differently; replay the trace "
                         "again to store the new run",
                         error);
}

/* Lending the traces */

static vs_status hold_sitting(vs_cli *cli, sitting *session, const vs_trace_source *source)
{
    vs_error *error = &cli->error;
    vs_status status =
        source->open(source->context, session->portraits[0]->run, &session->trace, error);
    for (size_t i = 0; status != VS_OK && i < session->count; i++)
        VS_TRY(tolerate(session->portraits[i], status, error));
    if (status != VS_OK)
        return VS_OK;
    session->loads_outside_code = source->loads_outside_code;
    status = vs_for_each(&cli->workers, session->count, paint, session, error);
    if (source->close)
        source->close(source->context, session->trace);
    return status;
}

static vs_status use_own_samples(vs_store *store, vs_portrait *portrait, vs_error *error)
{
    if (portrait->run->sample_count > 0 || portrait->run->id == 0 || !store)
        return copy_samples(portrait, portrait->run, error);
    vs_run_list found = {0};
    vs_run_filter filter = {.id = portrait->run->id, .with_samples = true};
    vs_status status = vs_store_find(store, &filter, &found, error);
    if (status == VS_OK && found.count > 0)
        status = copy_samples(portrait, found.items[0], error);
    vs_run_list_clear(&found);
    return status;
}

/* Makes the simulation of a run on a GPU a run of the chapter, so that one plot shows both. */
static vs_status add_simulation(vs_chapter *chapter, const vs_portrait *measured, vs_error *error)
{
    const vs_run *real = measured->run;
    if (!vs_is_measured(real) || !measured->explanation || chapter->pair || chapter->history ||
        chapter->portrait_count == VS_MOST_PORTRAITS || vs_simulation_of(chapter, real))
        return VS_OK;
    vs_run *simulated = measured->explanation->run;
    if (!vs_run_file_like(simulated, real) || !VS_PUSH(&chapter->runs, simulated))
        return vs_fail_no_memory(error);
    vs_portrait *added = &chapter->portraits[chapter->portrait_count++];
    *added = (vs_portrait){.run = simulated};
    return copy_samples(added, simulated, error);
}

static vs_status portray_chapter(vs_cli *cli, vs_chapter *chapter, const vs_archive *archive,
                                 size_t samples)
{
    vs_portrait *end = chapter->portraits + chapter->portrait_count;
    for (vs_portrait *first = chapter->portraits; first < end; first++) {
        if (first->explanation || first->obstacle)
            continue;
        sitting session = {cli, samples, .portraits = {first}, .count = 1};
        for (vs_portrait *other = first + 1; other < end && !chapter->pair; other++) {
            if (vs_same_trace(other->run, first->run))
                session.portraits[session.count++] = other;
        }
        vs_pair_side side = chapter->pair && first != chapter->portraits ? VS_NEW : VS_BASE;
        VS_TRY(hold_sitting(cli, &session, &archive->sources[side]));
    }
    for (vs_portrait *portrait = chapter->portraits; portrait < end; portrait++) {
        if (portrait->samples.count == 0)
            VS_TRY(use_own_samples(archive->store, portrait, &cli->error));
        VS_TRY(add_simulation(chapter, portrait, &cli->error));
    }
    return VS_OK;
}

/* Pairs come worst first, so the best improvement is the last. */
static bool pair_matters_more(const vs_pair *later, const vs_pair *earlier)
{
    return later->verdict == VS_TREND_IMPROVEMENT ? earlier->verdict != VS_TREND_REGRESSION
                                                  : later->verdict > earlier->verdict;
}

/* Failures come first, then what loses most to its allocator. */
static bool matters_more(const vs_chapter *later, const vs_chapter *earlier)
{
    if (later->pair)
        return pair_matters_more(later->pair, earlier->pair);
    const vs_run *run = later->runs.items[0];
    const vs_run *other = earlier->runs.items[0];
    return run->oom != other->oom ? run->oom : vs_overhead_of(run) > vs_overhead_of(other);
}

/* Returns the number of portraits. */
static size_t choose_chapters(vs_report *report)
{
    size_t total = 0;
    for (size_t place = 0; place < vs_min(report->chapters.count, MOST_CHAPTERS); place++) {
        vs_chapter *next = NULL;
        VS_EACH (chapter, &report->chapters) {
            if (chapter->portrait_count == 0 && (!next || matters_more(chapter, next)))
                next = chapter;
        }
        if (!next)
            break;
        choose_runs(next);
        total += next->portrait_count;
    }
    return total;
}

vs_status vs_portray(vs_cli *cli, vs_report *report, const vs_archive *archive)
{
    size_t share = SAMPLE_BUDGET / vs_max(choose_chapters(report), 1);
    size_t samples = vs_max(vs_min(share, MOST_SAMPLES), FEWEST_SAMPLES);
    VS_EACH (chapter, &report->chapters)
        VS_TRY(portray_chapter(cli, chapter, archive, samples));
    return VS_OK;
}
