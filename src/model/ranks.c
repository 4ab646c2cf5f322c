#include "model/ranks.h"

#include <strings.h>

#include "base/arith.h"
#include "base/array.h"
#include "base/intern.h"
#include "base/text.h"
#include "model/claims.h"

#define DIGITS "0123456789"

enum {
    MOST_RANK_DIGITS = 9
};

static const char *rank_digits(const char *path)
{
    const char *found = NULL;
    for (const char *word = path; (word = strcasestr(word, "rank")); word++) {
        const char *digits = word + strlen("rank");
        digits += *digits == '_' || *digits == '-' || *digits == '=';
        size_t length = strspn(digits, DIGITS);
        found = length > 0 && length <= MOST_RANK_DIGITS ? digits : found;
    }
    return found;
}

int vs_rank_in(const char *path)
{
    const char *digits = rank_digits(path);
    return digits ? (int)strtol(digits, NULL, 10) : -1;
}

vs_workload vs_without_rank(const char *text)
{
    const char *digits = rank_digits(text);
    vs_workload name;
    if (!digits)
        vs_copy_text(name.text, sizeof name.text, text);
    else
        (void)snprintf(name.text, sizeof name.text, "%.*s*%s", (int)(digits - text), text,
                       digits + strspn(digits, DIGITS));
    return name;
}

unsigned vs_run_trouble(const vs_run *run)
{
    vs_claims claims = vs_run_claims(run);
    if (run->oom && claims.fails)
        return 3;
    if (run->oom || run->coverage & VS_COVERAGE_CUT_SHORT)
        return 2;
    /* A rank's file may also show a GPU that it only touched. */
    return !claims.figures && run->metrics.peak_reserved > 0;
}

static bool is_worse(const vs_run *run, const vs_run *other)
{
    if (vs_run_trouble(run) != vs_run_trouble(other))
        return vs_run_trouble(run) > vs_run_trouble(other);
    return run->metrics.peak_reserved > other->metrics.peak_reserved;
}

typedef struct job {
    vs_job_place place;
    bool has_rank_zero;
} job;

typedef struct job_finder {
    job *jobs; /* by the number of their key */
    vs_interner keys;
    vs_interner members; /* a job's number with a rank */
} job_finder;

/* Gives the number of the run's job, or VS_NONE if the host is out of memory. */
static uint32_t add_run(job_finder *finder, vs_run *const *runs, size_t index)
{
    const vs_run *run = runs[index];
    const vs_run_spec *spec = &run->spec;
    char *key = vs_format("%s\n%s\n%s\n%s\n%s\n%u %ju %ju %ju", run->label ? run->label : "",
                          vs_without_rank(run->workload ? run->workload : "").text,
                          vs_without_rank(run->trace).text, run->policy, spec->device, spec->edits,
                          (uintmax_t)(spec->limit_inferred ? 0 : spec->capacity),
                          (uintmax_t)(spec->limit_inferred ? 0 : spec->limit),
                          (uintmax_t)spec->total_memory);
    uint32_t number = key ? vs_intern(&finder->keys, key, strlen(key)) : VS_NONE;
    free(key);
    const int64_t member[] = {number, vs_rank_in(run->trace)};
    size_t known = finder->members.entries.count;
    if (number == VS_NONE || vs_intern(&finder->members, member, sizeof member) == VS_NONE)
        return VS_NONE;
    job *own = &finder->jobs[number];
    if (own->place.rank_count == 0 || is_worse(run, runs[own->place.worst]))
        own->place.worst = index;
    own->place.rank_count += finder->members.entries.count - known;
    own->has_rank_zero |= member[1] == 0;
    return number;
}

static bool is_rank_beside(const char *path, const vs_run *run)
{
    return vs_rank_in(path) >= 0 &&
           vs_equal(vs_without_rank(path).text, vs_without_rank(run->trace).text);
}

static bool lacks_rank_zero(const vs_run_list *runs, const vs_run *run)
{
    for (size_t i = 0; i < runs->unread_count; i++) {
        if (vs_rank_in(runs->unread[i]) == 0 && is_rank_beside(runs->unread[i], run))
            return true;
    }
    return false;
}

vs_job_place *vs_find_jobs(const vs_run_list *runs)
{
    size_t count = runs->count;
    job_finder finder = {vs_zeroed(count, sizeof(job))};
    vs_job_place *places = vs_zeroed(count, sizeof *places);
    bool ok = finder.jobs && places;
    for (size_t i = 0; ok && i < count; i++) {
        places[i].worst = add_run(&finder, runs->items, i);
        ok = places[i].worst != VS_NONE;
    }
    for (size_t i = 0; ok && i < count; i++) {
        const job *own = &finder.jobs[places[i].worst];
        bool is_job = own->place.rank_count > 1 &&
                      (own->has_rank_zero || lacks_rank_zero(runs, runs->items[i]));
        places[i] = is_job ? own->place : (vs_job_place){0, i};
    }
    free(finder.jobs);
    vs_interner_clear(&finder.keys);
    vs_interner_clear(&finder.members);
    if (ok)
        return places;
    free(places);
    return NULL;
}

/* Of the files of one rank, the one with the highest peak comes first. */
static int compare_ranks(const void *a, const void *b)
{
    const vs_rank_file *first = a;
    const vs_rank_file *second = b;
    return first->rank != second->rank ? (first->rank > second->rank) - (first->rank < second->rank)
                                       : vs_compare(second->peak_reserved, first->peak_reserved);
}

vs_rank_tally vs_tally_ranks(vs_rank_file *files, size_t count, bool are_named)
{
    vs_sort(files, count, sizeof *files, compare_ranks);
    bool shows_gaps = are_named || (count > 0 && (size_t)files[count - 1].rank < 2 * count);
    vs_rank_tally tally = {count, 0, -1};
    for (size_t i = 0; i < count; i++) {
        int expected = i ? files[i - 1].rank + 1 : 0;
        int gap = shows_gaps && files[i].rank > expected ? files[i].rank - expected : 0;
        if (tally.first_absent < 0 && (gap || !files[i].is_read))
            tally.first_absent = files[i].rank - gap;
        tally.total += (size_t)gap;
        tally.read += files[i].is_read;
    }
    return tally;
}

bool vs_job_is_whole(const vs_job *surveyed)
{
    return !surveyed->unread && surveyed->tally.read == surveyed->tally.total;
}

/* Keeps one file of each rank, since each GPU in it has a run. Gives how many are left. */
static size_t keep_highest(vs_rank_file *files, size_t count)
{
    vs_sort(files, count, sizeof *files, compare_ranks);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (kept == 0 || files[kept - 1].rank != files[i].rank)
            files[kept++] = files[i];
    }
    return kept;
}

static int compare_peaks(const void *a, const void *b)
{
    return vs_compare(((const vs_rank_file *)a)->peak_reserved,
                      ((const vs_rank_file *)b)->peak_reserved);
}

bool vs_outline_job(const vs_run_list *runs, const vs_job_place *places, size_t worst,
                    vs_job_outline *outline)
{
    vs_rank_file *files = vs_zeroed(runs->count + runs->unread_count, sizeof *files);
    if (!files)
        return false;
    size_t count = 0;
    for (size_t i = 0; i < runs->count; i++) {
        const vs_run *run = runs->items[i];
        if (places[i].worst == worst)
            files[count++] =
                (vs_rank_file){vs_rank_in(run->trace), true, run->metrics.peak_reserved};
    }
    count = keep_highest(files, count);
    vs_sort(files, count, sizeof *files, compare_peaks);
    outline->low = files[0].peak_reserved;
    outline->median = files[(count - 1) / 2].peak_reserved;
    outline->high = files[count - 1].peak_reserved;
    for (size_t i = 0; i < runs->unread_count; i++) {
        if (is_rank_beside(runs->unread[i], runs->items[worst]))
            files[count++] = (vs_rank_file){vs_rank_in(runs->unread[i])};
    }
    outline->tally = vs_tally_ranks(files, count, true);
    free(files);
    return true;
}
