/* Finding the same call site in two versions of a program, whose paths and lines have moved.
 *
 * A function is known by its name and by as much of its path as the versions share. Its allocating
 * lines are aligned as a diff aligns text, with their requests standing in for the text. What is
 * left over may be in a renamed file, or may make just the same requests from somewhere else.
 */
#include "analyze/compare/site_totals.h"
#include "base/arith.h"
#include "base/text.h"

enum {
    MOST_ALIGNED_CELLS = 1 << 22 /* beyond this, only the later rounds apply to a function */
};

typedef struct candidate {
    uint64_t key; /* a hash of what the current round goes by */
    vs_pair_side side;
    uint32_t index;
    vs_site_total *site;
    bool aligned; /* its function was found on both sides */
} candidate;

typedef struct group {
    candidate *sides[VS_SIDE_COUNT]; /* each by ascending line */
    size_t counts[VS_SIDE_COUNT];
} group;

typedef struct match_round {
    uint64_t (*key)(const vs_site_total *site);
    bool (*match)(const group *alike); /* false if the host is out of memory */
    bool takes_aligned;
} match_round;

/* Keys */

static uint64_t mix_text(uint64_t hash, const char *text)
{
    for (; *text; text++)
        hash = vs_mix(hash, (unsigned char)*text);
    return vs_mix(hash, 0);
}

static uint64_t by_function(const vs_site_total *site)
{
    return mix_text(1, site->function);
}

static uint64_t by_path(const vs_site_total *site)
{
    return mix_text(by_function(site), site->file);
}

static uint64_t by_folder_and_file(const vs_site_total *site)
{
    return mix_text(by_function(site), vs_folder_and_name(site->file));
}

static uint64_t by_file(const vs_site_total *site)
{
    return mix_text(by_function(site), vs_base_name(site->file));
}

static uint64_t by_function_and_line(const vs_site_total *site)
{
    return vs_mix(by_function(site), site->line);
}

static uint64_t by_requests(const vs_site_total *site)
{
    return vs_mix(vs_mix(site->size_set, site->requests), site->requested);
}

/* Matching within a group */

static void join(candidate *base, candidate *next)
{
    base->site->partner = next->index;
    next->site->partner = base->index;
    base->site->moved = next->site->moved = by_function(base->site) != by_function(next->site);
}

static bool match_in_order(const group *alike)
{
    for (size_t i = 0; i < vs_min(alike->counts[VS_BASE], alike->counts[VS_NEW]); i++)
        join(&alike->sides[VS_BASE][i], &alike->sides[VS_NEW][i]);
    return true;
}

/* The evidence that two lines are one; 0 is none. Another batch size changes a line's sizes but not
 * how often it runs, and another number of steps does the reverse. */
static uint32_t likeness(const group *function, size_t base_rank, size_t new_rank)
{
    const vs_site_total *base = function->sides[VS_BASE][base_rank].site;
    const vs_site_total *next = function->sides[VS_NEW][new_rank].site;
    bool same_rank = function->counts[VS_BASE] == function->counts[VS_NEW] && base_rank == new_rank;
    return 3U * (base->requests == next->requests) + 3U * (base->size_set == next->size_set) +
           2U * same_rank + (base->line == next->line);
}

/* The heaviest common subsequence. Cell (i, j) holds the best total from those two ranks on. */
static bool align(const group *function)
{
    size_t rows = function->counts[VS_BASE];
    size_t columns = function->counts[VS_NEW];
    size_t width = columns + 1;
    if (rows > MOST_ALIGNED_CELLS / width)
        return true;
    uint32_t *best = calloc((rows + 1) * width, sizeof *best);
    if (!best)
        return false;
    for (size_t i = rows; i-- > 0;) {
        for (size_t j = columns; j-- > 0;) {
            uint32_t *cell = &best[i * width + j];
            *cell = (uint32_t)vs_max(cell[width + 1] + likeness(function, i, j),
                                     vs_max(cell[width], cell[1]));
        }
    }
    for (size_t i = 0, j = 0; i < rows && j < columns;) {
        const uint32_t *cell = &best[i * width + j];
        uint32_t evidence = likeness(function, i, j);
        if (evidence > 0 && *cell == cell[width + 1] + evidence)
            join(&function->sides[VS_BASE][i++], &function->sides[VS_NEW][j++]);
        else if (*cell == cell[width])
            i++;
        else
            j++;
    }
    free(best);
    return true;
}

static int compare_candidates(const void *a, const void *b)
{
    const candidate *first = a;
    const candidate *second = b;
    int order = vs_compare(first->key, second->key);
    order = order ? order : vs_compare(first->side, second->side);
    order = order ? order : vs_compare(first->site->line, second->site->line);
    return order ? order : vs_compare(first->index, second->index);
}

static int compare_by_requests(const void *a, const void *b)
{
    int order = vs_compare(by_requests(((const candidate *)a)->site),
                           by_requests(((const candidate *)b)->site));
    return order ? order : compare_candidates(a, b);
}

/* Lines that only changed places would defeat an alignment, which keeps their order. */
static bool match_function(const group *function)
{
    uint64_t all_requests[VS_SIDE_COUNT] = {0};
    for (int side = 0; side < VS_SIDE_COUNT; side++) {
        for (size_t i = 0; i < function->counts[side]; i++) {
            function->sides[side][i].aligned = true;
            all_requests[side] += by_requests(function->sides[side][i].site);
        }
    }
    if (all_requests[VS_BASE] != all_requests[VS_NEW])
        return align(function);
    for (int side = 0; side < VS_SIDE_COUNT; side++)
        vs_sort(function->sides[side], function->counts[side], sizeof(candidate),
                compare_by_requests);
    return match_in_order(function);
}

/* Rounds */

static const match_round ROUNDS[] = {
    {by_path, match_function},           {by_folder_and_file, match_function},
    {by_file, match_function},           {by_function_and_line, match_in_order},
    {by_requests, match_in_order, true}, {by_function_and_line, match_in_order, true},
};

/* Moves those that take part to the front, and returns how many they are. */
static size_t enter_round(const match_round *round, candidate *candidates, size_t count)
{
    size_t entered = 0;
    for (size_t i = 0; i < count; i++) {
        candidate entrant = candidates[i];
        if (entrant.site->partner != VS_NONE || (entrant.aligned && !round->takes_aligned))
            continue;
        entrant.key = round->key(entrant.site);
        candidates[i] = candidates[entered];
        candidates[entered++] = entrant;
    }
    vs_sort(candidates, entered, sizeof *candidates, compare_candidates);
    return entered;
}

static bool play_round(const match_round *round, candidate *candidates, size_t count)
{
    count = enter_round(round, candidates, count);
    for (size_t first = 0, end = 0; first < count; first = end) {
        group alike = {0};
        for (; end < count && candidates[end].key == candidates[first].key; end++)
            alike.counts[candidates[end].side]++;
        alike.sides[VS_BASE] = candidates + first;
        alike.sides[VS_NEW] = candidates + first + alike.counts[VS_BASE];
        if (alike.counts[VS_BASE] && alike.counts[VS_NEW] && !round->match(&alike))
            return false;
    }
    return true;
}

bool vs_match_sites(vs_site_totals totals[VS_SIDE_COUNT])
{
    VS_ARRAY(candidate) candidates = {0};
    bool ok = true;
    for (vs_pair_side side = 0; side < VS_SIDE_COUNT; side++) {
        for (uint32_t i = 0; ok && i < totals[side].sites.count; i++)
            ok = VS_PUSH(&candidates, (candidate){0, side, i, &totals[side].sites.items[i]});
    }
    for (size_t i = 0; ok && i < VS_COUNT_OF(ROUNDS); i++)
        ok = play_round(&ROUNDS[i], candidates.items, candidates.count);
    free(candidates.items);
    return ok;
}
