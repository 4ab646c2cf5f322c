/* The summary of a job, ahead of the answer for its worst rank. */
#include <ctype.h>
#include <string.h>

#include "base/arith.h"
#include "report/views.h"

enum {
    MOST_NAMED = 6,    /* ranks in one sentence */
    ALIKE_WITHIN = 100 /* one part in this many */
};

static void put_rank(vs_document *document, json_t *parent, const char *key, const vs_rank *rank)
{
    json_t *item = vs_put(document, parent, key, json_object());
    vs_put_number(document, item, "rank", (uint64_t)rank->rank);
    vs_put_text(document, item, "trace", rank->trace);
    vs_put_number(document, item, "gpu", (uint64_t)rank->gpu);
    vs_put_text(document, item, "status", rank->oom ? "oom" : "ok");
    vs_put_number(document, item, "peak_reserved", rank->peak_reserved);
    vs_put_optional(document, item, "min_capacity", rank->min_capacity);
    vs_put_number(document, item, "floor", rank->floor);
    json_t *roles = vs_put(document, item, "roles", json_object());
    for (vs_role role = 0; role < VS_ROLE_COUNT; role++)
        vs_put_number(document, roles, vs_role_name(role), rank->roles[role]);
}

static void say_failures(vs_document *document, const vs_job *job)
{
    size_t count = 0;
    for (const vs_rank *rank = job->ranks; rank < job->ranks + job->rank_count; rank++) {
        if (rank->oom && rank != job->worst && ++count <= MOST_NAMED)
            vs_say_more(document, "%s%d", count == 1 ? " Also out of memory: rank " : ", ",
                        rank->rank);
    }
    if (count > MOST_NAMED)
        vs_say_more(document, " and %s more", VS_COUNT(count - MOST_NAMED));
    vs_say_more(document, "%s", count ? "." : "");
}

/* Gives whether the worst rank stands out from the median. */
static bool say_spread(vs_document *document, const vs_job *job)
{
    bool by_need = true;
    for (size_t i = 0; i < job->rank_count; i++)
        by_need &= job->ranks[i].min_capacity > 0;
    uint64_t low = UINT64_MAX;
    uint64_t high = 0;
    for (const vs_rank *rank = job->ranks; rank < job->ranks + job->rank_count; rank++) {
        low = vs_min(low, by_need ? rank->min_capacity : rank->peak_reserved);
        high = vs_max(high, by_need ? rank->min_capacity : rank->peak_reserved);
    }
    uint64_t median = by_need ? job->median->min_capacity : job->median->peak_reserved;
    uint64_t worst = by_need ? job->worst->min_capacity : job->worst->peak_reserved;
    vs_say_more(document, " The ranks %s ", by_need ? "need" : "reserve");
    if (low == high)
        vs_say_more(document, "%s each.", VS_SIZE(low));
    else
        vs_say_more(document, "from %s to %s; the median is %s.", VS_SIZE(low), VS_SIZE(high),
                    VS_SIZE(median));
    return worst > median + median / ALIKE_WITHIN;
}

static void say_difference(vs_document *document, const vs_rank *worst, const vs_rank *median)
{
    vs_say(document, VS_PART_TEXT, "Against rank %d, the median, ", median->rank);
    if (worst->floor <= median->floor + median->floor / ALIKE_WITHIN) {
        vs_say_more(document, "its tensors are no larger, so the difference is the allocator's.");
        return;
    }
    vs_role most = 0;
    for (vs_role role = 0; role < VS_ROLE_COUNT; role++) {
        if (vs_subtract_saturating(worst->roles[role], median->roles[role]) >
            vs_subtract_saturating(worst->roles[most], median->roles[most]))
            most = role;
    }
    vs_say_more(document, "its tensors take %s more", VS_SIZE(worst->floor - median->floor));
    const char *label = vs_role_label(most);
    if (most != VS_ROLE_UNKNOWN && most != VS_ROLE_EARLIER &&
        worst->roles[most] > median->roles[most])
        vs_say_more(document, ", above all %c%s (%s against %s)", tolower((unsigned char)*label),
                    label + 1, VS_SIZE(worst->roles[most]), VS_SIZE(median->roles[most]));
    bool follows_input = most == VS_ROLE_ACTIVATIONS || most == VS_ROLE_INPUTS ||
                         most == VS_ROLE_CACHE || most == VS_ROLE_TEMPORARIES;
    if (follows_input && worst->requests <= median->requests + median->requests / ALIKE_WITHIN)
        vs_say_more(document, ". It makes no more requests but larger ones, as longer inputs or a "
                              "larger batch do");
    vs_say_more(document, ".");
}

/* A process that was killed leaves no file. */
static void say_gaps(vs_document *document, const vs_job *job)
{
    size_t gaps = (size_t)job->ranks[0].rank;
    int first = gaps ? 0 : -1;
    for (size_t i = 1; i < job->rank_count; i++) {
        int missing = job->ranks[i].rank - job->ranks[i - 1].rank - 1;
        gaps += missing > 0 ? (size_t)missing : 0;
        first = first < 0 && missing > 0 ? job->ranks[i - 1].rank + 1 : first;
    }
    if (gaps == 1)
        vs_say(document, VS_PART_TEXT, "Rank %d has no readable trace, and is left out.", first);
    else if (gaps > 1)
        vs_say(document, VS_PART_TEXT,
               "Rank %d and %s more have no readable trace, and are left out.", first,
               VS_COUNT(gaps - 1));
}

static void say_summary(vs_document *document, const vs_job *job)
{
    vs_say(document, VS_PART_FINDING, "Of %s rank%s, rank %d decides (%s)%s.",
           VS_COUNT(job->rank_count), vs_plural(job->rank_count), job->worst->rank,
           job->worst->trace, job->worst->oom ? ": it runs out of memory" : "");
    say_failures(document, job);
    if (say_spread(document, job))
        say_difference(document, job->worst, job->median);
    say_gaps(document, job);
    if (!job->explanations)
        vs_say(document, VS_PART_TEXT, "Each capacity below is the most that any rank needs.");
}

/* Moves the parts from `first` on to the front. */
static void move_to_front(vs_document *document, size_t first)
{
    vs_part *parts = document->parts.items;
    for (size_t i = first; i < document->parts.count; i++) {
        vs_part moved = parts[i];
        memmove(parts + i - first + 1, parts + i - first, first * sizeof *parts);
        parts[i - first] = moved;
    }
}

vs_status vs_job_document(const vs_job *job, size_t top, vs_document **document, vs_error *error)
{
    vs_document *made;
    *document = NULL;
    VS_TRY(job->explanations ? vs_explanations_document(job->explanations, top, &made, error)
           : job->fits       ? vs_fits_document(job->fits, &made, error)
                             : vs_tunings_document(job->tunings, &made, error));
    put_rank(made, made->json, "worst", job->worst);
    json_t *ranks = vs_put(made, made->json, "ranks", json_array());
    for (size_t i = 0; i < job->rank_count; i++)
        put_rank(made, ranks, NULL, &job->ranks[i]);
    size_t first = made->parts.count;
    say_summary(made, job);
    move_to_front(made, first);
    return vs_document_finish(made, document, error);
}
