#include <math.h>

#include "analyze/fit/score.h"
#include "base/arith.h"
#include "base/text.h"
#include "batch/folders.h"
#include "model/notes.h"
#include "replay/plan.h"

/* With a release, so that every trace meets the same allocator, and one that has both settings. */
static const char *const RIVALS[] = {"torch@2.11", "torch@2.11,expandable_segments:True",
                                     "cuda-async", "paged"};

typedef struct ranking {
    VS_ARRAY(const char *) policies;
    VS_ARRAY(vs_scored_trace) traces;
    char **left_out_names;
    size_t left_out;
    size_t tiny;
} ranking;

typedef struct outcome {
    bool is_left_out;
    int gpu;
    vs_score score;
} outcome;

static bool add_policy(ranking *board, const char *policy)
{
    VS_EACH (known, &board->policies) {
        if (vs_equal(*known, policy))
            return true;
    }
    return VS_PUSH(&board->policies, policy);
}

static bool list_policies(ranking *board, const vs_batch *batch, bool only_named)
{
    bool ok = true;
    for (size_t i = 0; i < batch->policy_count; i++)
        ok = ok && add_policy(board, batch->policies[i]);
    for (size_t i = 0; !only_named && i < VS_COUNT_OF(RIVALS); i++)
        ok = ok && add_policy(board, RIVALS[i]);
    return ok;
}

/* Scores */

static bool is_whole_run(const vs_trace *trace, const vs_gpu *gpu)
{
    return vs_gpu_coverage(trace, gpu) == 0 && trace->platform != VS_PLATFORM_ASCEND &&
           gpu->final_failure == VS_NONE && gpu->allocations.count > gpu->failure_count;
}

static vs_status run_item(void *context, const vs_batch_item *item, void **result, vs_error *error)
{
    (void)context;
    const vs_gpu *gpu = item->trace->gpus.items[item->options.gpu_index];
    outcome found = {!is_whole_run(item->trace, gpu), gpu->number};
    if (!found.is_left_out)
        VS_TRY(vs_find_score(item->trace, &item->options, &found.score, error));
    *result = malloc(sizeof found);
    if (!*result)
        return vs_fail_no_memory(error);
    *(outcome *)*result = found;
    return VS_OK;
}

static vs_status collect(void *context, const vs_batch_item *item, void *result, vs_error *error)
{
    ranking *board = context;
    outcome found = *(outcome *)result;
    free(result);
    if (found.is_left_out && item->policy == 0 &&
        !vs_notes_append(&board->left_out_names, &board->left_out, strdup(item->name)))
        return vs_fail_no_memory(error);
    if (found.is_left_out)
        return VS_OK;
    if (item->policy == 0) {
        if (!VS_RESERVE(&board->traces, 1))
            return vs_fail_no_memory(error);
        board->traces.items[board->traces.count++] = (vs_scored_trace){
            strdup(item->name), found.gpu, vs_zeroed(board->policies.count, sizeof(vs_score))};
    }
    vs_scored_trace *trace = &VS_LAST(&board->traces);
    if (!trace->name || !trace->scores)
        return vs_fail_no_memory(error);
    trace->scores[item->policy] = found.score;
    return VS_OK;
}

/* A policy that fails ends it all: means over different traces could not be compared. */
static vs_status score_all(ranking *board, const vs_batch *batch, vs_error *error)
{
    vs_batch strict = *batch;
    strict.policies = board->policies.items;
    strict.policy_count = board->policies.count;
    strict.on_failure = NULL;
    vs_file_batch files;
    vs_status status = vs_batch_list_files(&strict, &files, error);
    if (status == VS_OK)
        status =
            vs_batch_run(&files.batch, &(vs_batch_task){run_item, collect, free, board}, error);
    vs_file_batch_clear(&files);
    if (status == VS_OK && board->traces.count == 0)
        return vs_fail(error, VS_BAD_INPUT,
                       "no recording shows a whole run that finished, so none can rank policies");
    return status;
}

/* False if the host is out of memory. */
static bool leave_out_tiny(ranking *board)
{
    bool has_larger = false;
    VS_EACH (trace, &board->traces)
        has_larger |= trace->scores->floor >= VS_TINY_FLOOR;
    bool ok = true;
    size_t kept = 0;
    VS_EACH (trace, &board->traces) {
        if (!has_larger || trace->scores->floor >= VS_TINY_FLOOR) {
            board->traces.items[kept++] = *trace;
            continue;
        }
        ok &= vs_notes_append(&board->left_out_names, &board->left_out, trace->name);
        free(trace->scores);
        board->tiny++;
    }
    board->traces.count = kept;
    return ok;
}

/* Standings */

static vs_policy_standing sum_up(const vs_leaderboard *board, size_t policy)
{
    vs_policy_standing sums = {.worst_efficiency = 1};
    for (size_t i = 0; i < board->trace_count; i++) {
        const vs_score *score = &board->traces[i].scores[policy];
        double efficiency =
            score->min_capacity ? (double)score->peak_requested / (double)score->peak_reserved : 0;
        double card = (double)score->min_capacity / (double)vs_max(score->floor, 1);
        sums.mean_efficiency += efficiency / (double)board->trace_count;
        sums.worst_efficiency = fmin(sums.worst_efficiency, efficiency);
        sums.mean_card += card;
        sums.worst_card = fmax(sums.worst_card, card);
        sums.syncs = vs_add_saturating(sums.syncs, score->syncs);
        sums.driver_us = vs_add_saturating(sums.driver_us, score->driver_us);
        sums.failures += score->min_capacity == 0;
        sums.estimates += score->is_estimate;
    }
    sums.mean_card /= (double)vs_max(board->trace_count - sums.failures, 1);
    return sums;
}

static bool is_ahead(const vs_policy_standing *a, const vs_policy_standing *b)
{
    return a->failures != b->failures ? a->failures < b->failures : a->mean_card < b->mean_card;
}

static void swap_with_previous(vs_leaderboard *board, size_t policy)
{
    vs_policy_standing standing = board->standings[policy];
    board->standings[policy] = board->standings[policy - 1];
    board->standings[policy - 1] = standing;
    for (size_t i = 0; i < board->trace_count; i++) {
        vs_score *scores = board->traces[i].scores;
        vs_score score = scores[policy];
        scores[policy] = scores[policy - 1];
        scores[policy - 1] = score;
    }
}

static bool rank(vs_leaderboard *board, const ranking *scored)
{
    vs_policy_standing *standings = vs_zeroed(scored->policies.count, sizeof *standings);
    board->standings = standings;
    for (size_t i = 0; standings && i < scored->policies.count; i++) {
        standings[i] = sum_up(board, i);
        standings[i].policy = strdup(scored->policies.items[i]);
        board->policy_count++;
        if (!standings[i].policy)
            return false;
        for (size_t at = i; at > 0 && is_ahead(&standings[at], &standings[at - 1]); at--)
            swap_with_previous(board, at);
    }
    return standings != NULL;
}

vs_status vs_find_leaderboard(const vs_batch *batch, const vs_leaderboard_options *options,
                              vs_leaderboard **leaderboard, vs_error *error)
{
    *leaderboard = NULL;
    if (options->only_named && batch->policy_count == 0)
        return vs_fail(error, VS_BAD_INPUT, "--only needs policies; name them with -p");
    vs_leaderboard *made = calloc(1, sizeof *made);
    if (!made)
        return vs_fail_no_memory(error);
    ranking scored = {0};
    vs_status status = list_policies(&scored, batch, options->only_named)
                           ? score_all(&scored, batch, error)
                           : vs_fail_no_memory(error);
    if (status == VS_OK && !leave_out_tiny(&scored))
        status = vs_fail_no_memory(error);
    *made = (vs_leaderboard){.traces = scored.traces.items,
                             scored.traces.count,
                             scored.left_out,
                             scored.left_out_names,
                             scored.tiny};
    if (status == VS_OK && !rank(made, &scored))
        status = vs_fail_no_memory(error);
    free((void *)scored.policies.items);
    if (status == VS_OK)
        *leaderboard = made;
    else
        vs_leaderboard_free(made);
    return status;
}

void vs_leaderboard_free(vs_leaderboard *leaderboard)
{
    if (!leaderboard)
        return;
    for (size_t i = 0; i < leaderboard->policy_count; i++)
        free(leaderboard->standings[i].policy);
    for (size_t i = 0; i < leaderboard->trace_count; i++) {
        free(leaderboard->traces[i].name);
        free(leaderboard->traces[i].scores);
    }
    vs_notes_free(leaderboard->left_out_names, leaderboard->left_out);
    free(leaderboard->standings);
    free(leaderboard->traces);
    free(leaderboard);
}
