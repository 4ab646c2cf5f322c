/* Uniting databases. The runs of one trace that follow each other are one transaction. */
#include "base/text.h"
#include "store/database.h"

typedef struct merger {
    vs_store *store;
    vs_store *source;
    vs_merge_counts *counts;
    vs_error *error;
} merger;

static vs_status get_good_copy(vs_store *store, const char *hash, vs_buffer *encoded,
                               vs_error *error)
{
    vs_buffer_rewind(encoded);
    VS_TRY(vs_store_get_encoded(store, hash, encoded, error));
    return vs_store_check_encoded(store, hash, encoded, error);
}

/* Timelines are loaded one run at a time, so that a large source costs little memory. */
static vs_status copy_run(const merger *merging, int64_t id, vs_merge_counts *counts)
{
    vs_run_list found = {0};
    vs_run_filter filter = {.id = id, .with_samples = true};
    vs_status status = vs_store_find(merging->source, &filter, &found, merging->error);
    if (status == VS_OK && found.count == 1) {
        status = vs_store_insert(merging->store, found.items[0], true, merging->error);
        ++*(found.items[0]->id ? &counts->added : &counts->present);
    }
    vs_run_list_clear(&found);
    return status;
}

static vs_status copy_runs(const merger *merging, const vs_buffer *encoded, vs_run *const *runs,
                           size_t count)
{
    vs_merge_counts counts = *merging->counts;
    VS_TRY(vs_db_begin(merging->store, merging->error));
    vs_status status =
        vs_store_put_encoded(merging->store, runs[0]->spec.trace_hash, encoded, merging->error);
    for (size_t i = 0; status == VS_OK && i < count; i++)
        status = copy_run(merging, runs[i]->id, &counts);
    VS_TRY(vs_db_end(merging->store, status, merging->error));
    *merging->counts = counts;
    return VS_OK;
}

static vs_status merge_trace(const merger *merging, vs_run *const *runs, size_t count)
{
    const char *hash = runs[0]->spec.trace_hash;
    vs_buffer encoded = {0};
    vs_status status = get_good_copy(merging->store, hash, &encoded, merging->error);
    if (status == VS_BAD_INPUT)
        status = get_good_copy(merging->source, hash, &encoded, merging->error);
    if (status == VS_OK) {
        status = copy_runs(merging, &encoded, runs, count);
    } else if (status == VS_BAD_INPUT) {
        merging->counts->damaged += count;
        status = VS_OK;
    }
    vs_buffer_clear(&encoded);
    return status;
}

vs_status vs_store_merge(vs_store *store, vs_store *source, vs_merge_counts *counts,
                         vs_error *error)
{
    vs_run_list runs = {0};
    *counts = (vs_merge_counts){0};
    merger merging = {store, source, counts, error};
    vs_status status = vs_store_find(source, &(vs_run_filter){0}, &runs, error);
    for (size_t first = 0, end = 0; status == VS_OK && first < runs.count; first = end) {
        while (end < runs.count &&
               vs_equal(runs.items[end]->spec.trace_hash, runs.items[first]->spec.trace_hash))
            end++;
        status = merge_trace(&merging, runs.items + first, end - first);
    }
    vs_run_list_clear(&runs);
    if (status != VS_OK || counts->damaged == 0)
        return status;
    return vs_fail(error, VS_BAD_INPUT,
                   "%s: left out %zu run%s whose trace is damaged; replay the recording into it "
                   "again, and then merge again",
                   source->path, counts->damaged, counts->damaged == 1 ? "" : "s");
}
