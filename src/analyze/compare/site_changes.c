/* How the live bytes at the peak changed, site by site, once what merely moved has cancelled out.
 *
 * Blocks of one size have moved if one site makes and holds fewer of them, while another makes and
 * holds more. A site that makes the same requests as before, but keeps them longer, has grown.
 */
#include "analyze/compare/pair_analysis.h"
#include "analyze/compare/site_totals.h"
#include "base/arith.h"
#include "base/text.h"
#include "program/sites.h"

/* A site in both versions, or in one. */
typedef struct site_row {
    vs_pair_side shown_side; /* whose trace names it */
    const vs_site_total *shown;
    uint64_t live[VS_SIDE_COUNT];
    int64_t change;
} site_row;

/* The blocks of one size in one row. */
typedef struct size_row {
    uint64_t size;
    size_t site_row;
    uint64_t requests[VS_SIDE_COUNT];
    uint64_t live[VS_SIDE_COUNT];
} size_row;

typedef struct change_table {
    vs_site_totals totals[VS_SIDE_COUNT];
    VS_ARRAY(site_row) rows; /* every new site, then every base site */
    VS_ARRAY(size_row) size_rows;
    uint64_t moved;
} change_table;

static size_t row_of(const change_table *table, vs_pair_side side, uint32_t site)
{
    if (side == VS_NEW)
        return site;
    uint32_t partner = table->totals[VS_BASE].sites.items[site].partner;
    return partner != VS_NONE ? partner : table->totals[VS_NEW].sites.count + site;
}

/* The row of a base site that has a partner stays empty. */
static bool add_sites(change_table *table, vs_pair_side side)
{
    const vs_site_totals *totals = &table->totals[side];
    for (uint32_t i = 0; i < totals->sites.count; i++) {
        const vs_site_total *site = &totals->sites.items[i];
        if (!VS_PUSH(&table->rows, (site_row){side, site}))
            return false;
        site_row *own = &table->rows.items[row_of(table, side, i)];
        own->live[side] = site->live;
        own->change = vs_signed_change(own->live[VS_BASE], own->live[VS_NEW]);
        if (site->moved)
            table->moved =
                vs_add_saturating(table->moved, vs_min(own->live[VS_BASE], own->live[VS_NEW]));
    }
    VS_EACH (by_size, &totals->sizes) {
        size_row added = {by_size->size, row_of(table, side, by_size->site)};
        added.requests[side] = by_size->requests;
        added.live[side] = by_size->live;
        if (!VS_PUSH(&table->size_rows, added))
            return false;
    }
    return true;
}

static int compare_size_rows(const void *a, const void *b)
{
    const size_row *first = a;
    const size_row *second = b;
    int order = vs_compare(second->size, first->size);
    return order ? order : vs_compare(first->site_row, second->site_row);
}

/* Sorts the size_rows, largest blocks first, and unites the two sides of each. */
static void unite_size_rows(change_table *table)
{
    VS_SORT(&table->size_rows, compare_size_rows);
    size_row *items = table->size_rows.items;
    size_t kept = 0;
    for (size_t i = 0; i < table->size_rows.count; i++) {
        if (kept == 0 || compare_size_rows(&items[kept - 1], &items[i]) != 0) {
            items[kept++] = items[i];
            continue;
        }
        for (int side = 0; side < VS_SIDE_COUNT; side++) {
            items[kept - 1].requests[side] += items[i].requests[side];
            items[kept - 1].live[side] += items[i].live[side];
        }
    }
    table->size_rows.count = kept;
}

/* How many blocks may have moved out of a size_row (from VS_BASE) or into it (to VS_NEW). Its whole
 * row must have changed that way: when every size doubles, old and new sizes meet by chance.
 */
static uint64_t movable(const change_table *table, const size_row *blocks, vs_pair_side more)
{
    vs_pair_side fewer = more == VS_NEW ? VS_BASE : VS_NEW;
    int64_t change = table->rows.items[blocks->site_row].change;
    if ((change > 0) != (more == VS_NEW))
        return 0;
    return vs_min(vs_magnitude(change) / blocks->size,
                  vs_min(vs_subtract_saturating(blocks->live[more], blocks->live[fewer]),
                         vs_subtract_saturating(blocks->requests[more], blocks->requests[fewer])));
}

/* The size_rows are of one size. With `only_fresh`, blocks move only to where none were made. */
static void cancel_moves(change_table *table, size_row *first, const size_row *end, bool only_fresh)
{
    for (size_row *from = first, *to = first; from < end && to < end;) {
        uint64_t lost = movable(table, from, VS_BASE);
        uint64_t gained = only_fresh && to->requests[VS_BASE] ? 0 : movable(table, to, VS_NEW);
        if (lost == 0 || gained == 0) {
            from += lost == 0;
            to += gained == 0;
            continue;
        }
        uint64_t blocks = vs_min(lost, gained);
        from->live[VS_BASE] -= blocks;
        from->requests[VS_BASE] -= blocks;
        to->live[VS_NEW] -= blocks;
        to->requests[VS_NEW] -= blocks;
        table->rows.items[from->site_row].change += (int64_t)(blocks * from->size);
        table->rows.items[to->site_row].change -= (int64_t)(blocks * from->size);
        table->moved = vs_add_saturating(table->moved, blocks * from->size);
    }
}

static void cancel_all_moves(change_table *table)
{
    size_row *items = table->size_rows.items;
    for (size_t first = 0, end = 0; first < table->size_rows.count; first = end) {
        while (end < table->size_rows.count && items[end].size == items[first].size)
            end++;
        cancel_moves(table, items + first, items + end, true);
        cancel_moves(table, items + first, items + end, false);
    }
}

static int compare_accounts(const void *a, const void *b)
{
    const site_row *first = a;
    const site_row *second = b;
    if (first->change != second->change)
        return first->change > second->change ? -1 : 1;
    int order = strcmp(first->shown->file, second->shown->file);
    order = order ? order : vs_compare(first->shown->line, second->shown->line);
    order = order ? order : strcmp(first->shown->function, second->shown->function);
    return order ? order : vs_compare(first->shown_side, second->shown_side);
}

static bool describe_site(const vs_stacks *stacks, const vs_site_total *total, vs_site *site)
{
    if (total->predates_recording)
        return vs_site_named(total->function, site);
    bool ok = vs_site_of_stack(stacks, total->stack, false, site);
    if (total->has_several_callers)
        vs_code_line_clear(&site->called_from);
    return ok;
}

static bool publish(change_table *table, const vs_pair_analysis *analysis)
{
    vs_pair *pair = analysis->pair;
    size_t changed = 0;
    VS_EACH (own, &table->rows) {
        if (own->change != 0)
            table->rows.items[changed++] = *own;
    }
    table->rows.count = changed;
    VS_SORT(&table->rows, compare_accounts);
    pair->moved_bytes = table->moved;
    pair->sites = vs_zeroed(changed, sizeof *pair->sites);
    if (!pair->sites)
        return false;
    VS_EACH (own, &table->rows) {
        vs_site_change *change = &pair->sites[pair->site_count++];
        *change = (vs_site_change){.live = {own->live[VS_BASE], own->live[VS_NEW]}, own->change};
        if (!describe_site(&analysis->traces[own->shown_side]->stacks, own->shown, &change->site))
            return false;
    }
    return true;
}

/* A recording that a failure cut short says nothing of the steps after it. If its partner asked for
 * the same sizes until then, in any order, the partner is cut there too. */
static size_t requests_to_count(const vs_gpu *gpu, const vs_gpu *partner)
{
    size_t cut = partner->allocations.count;
    if (partner->final_failure == VS_NONE || cut >= gpu->allocations.count)
        return gpu->allocations.count;
    uint64_t imbalance = 0;
    for (size_t i = 0; i < cut; i++)
        imbalance += vs_mix(0, gpu->allocations.items[i].size) -
                     vs_mix(0, partner->allocations.items[i].size);
    return imbalance == 0 ? cut : gpu->allocations.count;
}

static bool find_changes(change_table *table, const vs_pair_analysis *analysis)
{
    for (vs_pair_side side = 0; side < VS_SIDE_COUNT; side++) {
        const vs_gpu *gpu = analysis->gpus[side];
        const vs_gpu *partner = analysis->gpus[side == VS_BASE ? VS_NEW : VS_BASE];
        if (!vs_site_totals_count(&table->totals[side], analysis->traces[side], gpu,
                                  requests_to_count(gpu, partner)))
            return false;
    }
    if (!vs_match_sites(table->totals) || !add_sites(table, VS_NEW) || !add_sites(table, VS_BASE))
        return false;
    unite_size_rows(table);
    cancel_all_moves(table);
    return publish(table, analysis);
}

static vs_status note_missing_stacks(const vs_pair_analysis *analysis)
{
    bool base_lacks = vs_stacks_count(&analysis->traces[VS_BASE]->stacks) <= 1;
    bool new_lacks = vs_stacks_count(&analysis->traces[VS_NEW]->stacks) <= 1;
    if (analysis->pair->site_count == 0 || (!base_lacks && !new_lacks))
        return VS_OK;
    return vs_pair_note(analysis, "%s no call stacks, so lines cannot be matched.",
                        !new_lacks    ? "The base trace has"
                        : !base_lacks ? "The new trace has"
                                      : "The traces have");
}

vs_status vs_find_site_changes(const vs_pair_analysis *analysis)
{
    change_table table = {0};
    bool ok = find_changes(&table, analysis);
    vs_site_totals_clear(&table.totals[VS_BASE]);
    vs_site_totals_clear(&table.totals[VS_NEW]);
    free(table.rows.items);
    free(table.size_rows.items);
    return ok ? note_missing_stacks(analysis) : vs_fail_no_memory(analysis->error);
}
