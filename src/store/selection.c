/* Finding the runs of several labels and policies at once. */
#include "base/arith.h"
#include "base/array.h"
#include "base/map.h"
#include "store/database.h"

/* Marks in `used` each policy that selected a run. */
static vs_status find_all(vs_store *store, const vs_run_selection *selection, bool *used,
                          vs_run_list *runs, vs_error *error)
{
    vs_run_filter filter = selection->filter;
    for (size_t label = 0; label < vs_max(selection->label_count, 1); label++) {
        filter.label = selection->label_count ? selection->labels[label] : NULL;
        if (filter.label)
            VS_TRY(vs_store_check_label(store, filter.label, error));
        for (size_t policy = 0; policy < vs_max(selection->policy_count, 1); policy++) {
            size_t before = runs->count;
            filter.policy = selection->policy_count ? selection->policies[policy] : NULL;
            VS_TRY(vs_store_find(store, &filter, runs, error));
            used[policy] |= runs->count > before;
        }
    }
    for (size_t policy = 0; policy < selection->policy_count; policy++) {
        if (!used[policy])
            return vs_fail(error, VS_BAD_INPUT,
                           "no selected run has the policy '%s'; `vramsim runs` lists them",
                           selection->policies[policy]);
    }
    return runs->count ? VS_OK
                       : vs_fail(error, VS_BAD_INPUT,
                                 "%s has no matching run; `vramsim runs` lists what it has, and "
                                 "`vramsim replay` adds to it",
                                 store->path);
}

/* False if the host is out of memory. */
static bool drop_repeats(vs_run_list *runs)
{
    vs_map seen = {0};
    size_t kept = 0;
    bool had_memory = true;
    VS_EACH (run, runs) {
        uint64_t id = (uint64_t)(*run)->id;
        if (vs_map_get(&seen, id) != VS_NONE) {
            vs_run_free(*run);
            continue;
        }
        had_memory &= vs_map_put(&seen, id, 0);
        runs->items[kept++] = *run;
    }
    runs->count = kept;
    vs_map_clear(&seen);
    return had_memory;
}

vs_status vs_store_find_each(vs_store *store, const vs_run_selection *selection, vs_run_list *runs,
                             vs_error *error)
{
    bool *used = vs_zeroed(selection->policy_count, sizeof *used);
    vs_status status =
        used ? find_all(store, selection, used, runs, error) : vs_fail_no_memory(error);
    free(used);
    VS_TRY(status);
    return drop_repeats(runs) ? VS_OK : vs_fail_no_memory(error);
}
