/* How the live bytes at the peak changed, site by site, once what merely moved has cancelled out.
 *
 * Blocks of one size have moved if one site makes and holds fewer of them, while another makes and
 * holds more. A site that makes the same requests as before, but keeps them longer, has grown.
 */
#include "analyze/compare/census.h"
#include "analyze/compare/inquest.h"
#include "base/arith.h"
#include "base/text.h"
#include "program/sites.h"

/* A site in both versions, or in one. */
typedef struct account {
    vs_pair_side shown_side; /* whose trace names it */
    const vs_census_site *shown;
    uint64_t live[VS_SIDE_COUNT];
    int64_t change;
} account;

/* The blocks of one size in one account. */
typedef struct holding {
    uint64_t size;
    size_t account;
    uint64_t requests[VS_SIDE_COUNT];
    uint64_t live[VS_SIDE_COUNT];
} holding;

typedef struct books {
    vs_census censuses[VS_SIDE_COUNT];
    VS_ARRAY(account) accounts; /* every new site, then every base site */
    VS_ARRAY(holding) holdings;
    uint64_t moved;
} books;

static size_t account_of(const books *ledger, vs_pair_side side, uint32_t site)
{
    if (side == VS_NEW)
        return site;
    uint32_t partner = ledger->censuses[VS_BASE].sites.items[site].partner;
    return partner != VS_NONE ? partner : ledger->censuses[VS_NEW].sites.count + site;
}

/* The account of a base site that has a partner stays empty. */
static bool open_accounts(books *ledger, vs_pair_side side)
{
    const vs_census *census = &ledger->censuses[side];
    for (uint32_t i = 0; i < census->sites.count; i++) {
        const vs_census_site *site = &census->sites.items[i];
        if (!VS_PUSH(&ledger->accounts, (account){side, site}))
            return false;
        account *own = &ledger->accounts.items[account_of(ledger, side, i)];
        own->live[side] = site->live;
        own->change = vs_signed_change(own->live[VS_BASE], own->live[VS_NEW]);
        if (site->moved)
            ledger->moved =
                vs_add_saturating(ledger->moved, vs_min(own->live[VS_BASE], own->live[VS_NEW]));
    }
    VS_EACH (lot, &census->lots) {
        holding added = {lot->size, account_of(ledger, side, lot->site)};
        added.requests[side] = lot->requests;
        added.live[side] = lot->live;
        if (!VS_PUSH(&ledger->holdings, added))
            return false;
    }
    return true;
}

static int compare_holdings(const void *a, const void *b)
{
    const holding *first = a;
    const holding *second = b;
    int order = vs_compare(second->size, first->size);
    return order ? order : vs_compare(first->account, second->account);
}

/* Sorts the holdings, largest blocks first, and unites the two sides of each. */
static void unite_holdings(books *ledger)
{
    VS_SORT(&ledger->holdings, compare_holdings);
    holding *items = ledger->holdings.items;
    size_t kept = 0;
    for (size_t i = 0; i < ledger->holdings.count; i++) {
        if (kept == 0 || compare_holdings(&items[kept - 1], &items[i]) != 0) {
            items[kept++] = items[i];
            continue;
        }
        for (int side = 0; side < VS_SIDE_COUNT; side++) {
            items[kept - 1].requests[side] += items[i].requests[side];
            items[kept - 1].live[side] += items[i].live[side];
        }
    }
    ledger->holdings.count = kept;
}

/* How many blocks may have moved out of a holding (from VS_BASE) or into it (to VS_NEW). Its whole
 * account must have changed that way: when every size doubles, old and new sizes meet by chance. */
static uint64_t movable(const books *ledger, const holding *blocks, vs_pair_side more)
{
    vs_pair_side fewer = more == VS_NEW ? VS_BASE : VS_NEW;
    int64_t change = ledger->accounts.items[blocks->account].change;
    if ((change > 0) != (more == VS_NEW))
        return 0;
    return vs_min(vs_magnitude(change) / blocks->size,
                  vs_min(vs_subtract_saturating(blocks->live[more], blocks->live[fewer]),
                         vs_subtract_saturating(blocks->requests[more], blocks->requests[fewer])));
}

/* The holdings are of one size. With `only_fresh`, blocks move only to where none were made. */
static void cancel_moves(books *ledger, holding *first, const holding *end, bool only_fresh)
{
    for (holding *from = first, *to = first; from < end && to < end;) {
        uint64_t lost = movable(ledger, from, VS_BASE);
        uint64_t gained = only_fresh && to->requests[VS_BASE] ? 0 : movable(ledger, to, VS_NEW);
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
        ledger->accounts.items[from->account].change += (int64_t)(blocks * from->size);
        ledger->accounts.items[to->account].change -= (int64_t)(blocks * from->size);
        ledger->moved = vs_add_saturating(ledger->moved, blocks * from->size);
    }
}

static void cancel_all_moves(books *ledger)
{
    holding *items = ledger->holdings.items;
    for (size_t first = 0, end = 0; first < ledger->holdings.count; first = end) {
        while (end < ledger->holdings.count && items[end].size == items[first].size)
            end++;
        cancel_moves(ledger, items + first, items + end, true);
        cancel_moves(ledger, items + first, items + end, false);
    }
}

static int compare_accounts(const void *a, const void *b)
{
    const account *first = a;
    const account *second = b;
    if (first->change != second->change)
        return first->change > second->change ? -1 : 1;
    int order = strcmp(first->shown->file, second->shown->file);
    order = order ? order : vs_compare(first->shown->line, second->shown->line);
    order = order ? order : strcmp(first->shown->function, second->shown->function);
    return order ? order : vs_compare(first->shown_side, second->shown_side);
}

static bool publish(books *ledger, const vs_inquest *inquest)
{
    vs_pair *pair = inquest->pair;
    size_t changed = 0;
    VS_EACH (own, &ledger->accounts) {
        if (own->change != 0)
            ledger->accounts.items[changed++] = *own;
    }
    ledger->accounts.count = changed;
    VS_SORT(&ledger->accounts, compare_accounts);
    pair->moved_bytes = ledger->moved;
    pair->sites = vs_zeroed(changed, sizeof *pair->sites);
    if (!pair->sites)
        return false;
    VS_EACH (own, &ledger->accounts) {
        vs_site_change *change = &pair->sites[pair->site_count++];
        *change = (vs_site_change){.live = {own->live[VS_BASE], own->live[VS_NEW]}, own->change};
        if (!vs_site_of_stack(&inquest->traces[own->shown_side]->stacks, own->shown->stack, false,
                              &change->site))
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

static bool balance(books *ledger, const vs_inquest *inquest)
{
    for (vs_pair_side side = 0; side < VS_SIDE_COUNT; side++) {
        const vs_gpu *gpu = vs_inquest_gpu(inquest, side);
        const vs_gpu *partner = vs_inquest_gpu(inquest, side == VS_BASE ? VS_NEW : VS_BASE);
        if (!vs_census_take(&ledger->censuses[side], inquest->traces[side], gpu,
                            requests_to_count(gpu, partner)))
            return false;
    }
    if (!vs_match_sites(ledger->censuses) || !open_accounts(ledger, VS_NEW) ||
        !open_accounts(ledger, VS_BASE))
        return false;
    unite_holdings(ledger);
    cancel_all_moves(ledger);
    return publish(ledger, inquest);
}

static vs_status note_missing_stacks(const vs_inquest *inquest)
{
    bool base_lacks = vs_stacks_count(&inquest->traces[VS_BASE]->stacks) <= 1;
    bool new_lacks = vs_stacks_count(&inquest->traces[VS_NEW]->stacks) <= 1;
    if (inquest->pair->site_count == 0 || (!base_lacks && !new_lacks))
        return VS_OK;
    return vs_inquest_note(inquest, "%s no call stacks, so lines cannot be matched.",
                           !new_lacks    ? "The base trace has"
                           : !base_lacks ? "The new trace has"
                                         : "The traces have");
}

vs_status vs_find_site_changes(const vs_inquest *inquest)
{
    books ledger = {0};
    bool ok = balance(&ledger, inquest);
    vs_census_clear(&ledger.censuses[VS_BASE]);
    vs_census_clear(&ledger.censuses[VS_NEW]);
    free(ledger.accounts.items);
    free(ledger.holdings.items);
    return ok ? note_missing_stacks(inquest) : vs_fail_no_memory(inquest->error);
}
