/* The summary of a job, ahead of the answer for its worst rank. */
#include <ctype.h>
#include <string.h>

#include "base/arith.h"
#include "report/answers/answers.h"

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
    vs_put(document, item, "leaks",
           rank->leaks || !rank->has_too_few_steps ? json_boolean(rank->leaks) : json_null());
    json_t *roles = vs_put(document, item, "roles", json_object());
    for (vs_role role = 0; role < VS_ROLE_COUNT; role++)
        vs_put_number(document, roles, vs_role_name(role), rank->roles[role]);
}

static bool also_fails(const vs_job *job, const vs_rank *rank)
{
    return rank->oom && rank != job->worst;
}

static bool leaks(const vs_job *job, const vs_rank *rank)
{
    (void)job;
    return rank->leaks;
}

/* Adds a sentence that names the chosen ranks, if there are any. */
static void say_ranks(vs_document *document, const vs_job *job, const char *opening,
                      bool (*is_chosen)(const vs_job *, const vs_rank *))
{
    size_t count = 0;
    for (const vs_rank *rank = job->ranks; rank < job->ranks + job->rank_count; rank++) {
        if (is_chosen(job, rank) && ++count <= MOST_NAMED)
            vs_say_more(document, "%s%d", count == 1 ? opening : ", ", rank->rank);
    }
    if (count > MOST_NAMED)
        vs_say_more(document, " and %s more", VS_COUNT(count - MOST_NAMED));
    vs_say_more(document, "%s", count ? "." : "");
}

static void say_range(vs_document *document, uint64_t low, uint64_t median, uint64_t high)
{
    if (low == high)
        vs_say_more(document, "%s each.", VS_SIZE(low));
    else
        vs_say_more(document, "from %s to %s; the median is %s.", VS_SIZE(low), VS_SIZE(high),
                    VS_SIZE(median));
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
    say_range(document, low, median, high);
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

static void say_decider(vs_document *document, const vs_rank_tally *tally, int rank,
                        const char *trace, bool fails)
{
    vs_say_more(document, "Of %s rank%s, ", VS_COUNT(tally->total), vs_plural(tally->total));
    if (tally->read < tally->total)
        vs_say_more(document, "%s could be read; of those, ", VS_COUNT(tally->read));
    vs_say_more(document, "rank %d decides (%s)%s.", rank, trace,
                fails ? ": it runs out of memory" : "");
}

void vs_say_absent_ranks(vs_document *document, const vs_rank_tally *tally)
{
    size_t absent = tally->total - tally->read;
    if (absent == 1)
        vs_say_more(document, " Rank %d has no readable trace, so what it needs is unknown.",
                    tally->first_absent);
    else if (absent > 1)
        vs_say_more(document,
                    " Rank %d and %s more have no readable trace, so what they need is unknown.",
                    tally->first_absent, VS_COUNT(absent - 1));
}

void vs_say_job_outline(vs_document *document, const vs_run *worst, const vs_job_outline *outline)
{
    vs_say(document, VS_PART_TEXT, "%s", "");
    say_decider(document, &outline->tally, vs_rank_in(worst->trace), worst->trace, worst->oom);
    vs_say_more(document, " Under %s the ranks reserve ", worst->policy);
    say_range(document, outline->low, outline->median, outline->high);
    vs_say_absent_ranks(document, &outline->tally);
}

static void say_summary(vs_document *document, const vs_job *job)
{
    vs_say(document, VS_PART_FINDING, "%s", "");
    say_decider(document, &job->tally, job->worst->rank, job->worst->trace, job->worst->oom);
    say_ranks(document, job, " Also out of memory: rank ", also_fails);
    say_ranks(document, job, " Leaking: rank ", leaks);
    bool stands_out = say_spread(document, job);
    vs_say_absent_ranks(document, &job->tally);
    if (stands_out)
        say_difference(document, job->worst, job->median);
}

static void say_judges(vs_document *document, const vs_job *job)
{
    bool has_advice = false;
    VS_EACH (explanation, job->explanations)
        has_advice |= (*explanation)->advice_count || (*explanation)->paged.is_made;
    if (!has_advice || job->rank_count == 1)
        return;
    if (job->judged_ranks == job->rank_count)
        vs_say(document, VS_PART_BULLET, "The advice has the worst figures of any %srank.",
               vs_job_is_whole(job) ? "" : "readable ");
    else
        vs_say(document, VS_PART_BULLET,
               "The advice has the worst figures of the %s fullest ranks; --capacity, or `vramsim "
               "tune`, "
               "tries all.",
               VS_COUNT(job->judged_ranks));
}

/* A document that opens with the summary; NULL if the host is out of memory. */
static vs_document *start_document(const vs_job *job)
{
    vs_document *document = job->explanations ? vs_document_about(job->explanations->trace, "gpus")
                            : job->fits       ? vs_document_about(job->fits->trace, "fits")
                                        : vs_document_about(job->tunings->trace, "candidates");
    if (!document)
        return NULL;
    put_rank(document, document->json, "worst", job->worst);
    json_t *ranks = vs_put(document, document->json, "ranks", json_array());
    for (size_t i = 0; i < job->rank_count; i++)
        put_rank(document, ranks, NULL, &job->ranks[i]);
    say_summary(document, job);
    if (job->explanations) {
        vs_speak_of_rank(document, job->worst->rank);
        return document;
    }
    bool is_whole = vs_job_is_whole(job);
    document->subject =
        is_whole ? (vs_short_text){"the worst rank"} : (vs_short_text){"the worst readable rank"};
    document->lacks_rank = !is_whole;
    vs_say(document, VS_PART_TEXT, "Each capacity below is the most that any %srank needs.",
           is_whole ? "" : "readable ");
    return document;
}

vs_status vs_job_document(const vs_job *job, size_t top, vs_document **document, vs_error *error)
{
    vs_document *made = start_document(job);
    if (made && job->explanations) {
        vs_view_explanations(made, job->explanations, top);
        say_judges(made, job);
    } else if (made && job->fits) {
        vs_view_fits(made, job->fits);
    } else if (made) {
        vs_view_tunings(made, job->tunings);
    }
    return vs_document_finish(made, document, error);
}

/* One screen */

static void view_briefly(vs_document *document, const vs_explanation *explanation)
{
    const vs_run *run = explanation->run;
    vs_put_explanation(document, explanation);
    if (!run) {
        vs_say_explain_finding(document, explanation);
        return;
    }
    vs_say_verdict(document, explanation);
    if (explanation->doubt && explanation->failure.outlook == VS_OUTLOOK_UNKNOWN)
        vs_say_more(document, " %s", explanation->doubt);
    vs_say_first_advice(document, explanation);
    if (run->fidelity == VS_FIDELITY_EXACT)
        return;
    vs_say_trust(document, run->fidelity);
    vs_say_more(document, "%s", run->spec.allocator);
    vs_say_what_ifs(document, run);
    vs_say_more(document, ".");
}

/* Adds a word for a shell. Plain folders stay outside the quotes, since one may become "~". */
static void say_word(vs_document *document, const char *word)
{
    size_t plain = strspn(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789_-+=.,:@%/");
    if (plain > 0 && !word[plain]) {
        vs_say_more(document, " %s", word);
        return;
    }
    while (plain > 0 && word[plain - 1] != '/')
        plain--;
    vs_say_more(document, " %.*s'", (int)plain, word);
    for (const char *rest = word + plain; *rest; rest += *rest == '\'') {
        size_t length = strcspn(rest, "'");
        vs_say_more(document, "%.*s%s", (int)length, rest, rest[length] ? "'\\''" : "");
        rest += length;
    }
    vs_say_more(document, "'");
}

vs_status vs_brief_job_document(const vs_job *job, const char *const *arguments,
                                size_t argument_count, vs_document **document, vs_error *error)
{
    vs_document *made = start_document(job);
    if (!made)
        return vs_document_finish(made, document, error);
    VS_EACH (explanation, job->explanations)
        view_briefly(made, *explanation);
    say_judges(made, job);
    if (job->worst->given)
        return vs_document_finish(made, document, error);
    vs_say(made, VS_PART_TEXT, "For rank %d in full:", job->worst->rank);
    vs_say(made, VS_PART_CODE, "vramsim explain");
    say_word(made, job->worst->trace);
    for (size_t i = 0; i < argument_count; i++)
        say_word(made, arguments[i]);
    return vs_document_finish(made, document, error);
}
