/* Where a comparison or a report gets the traces of its runs. */
#include "base/text.h"
#include "cli/subjects.h"
#include "store/database.h"
#include "trace/binary.h"

static vs_status open_held(void *context, const vs_run *run, const vs_trace **trace,
                           vs_error *error)
{
    (void)run;
    (void)error;
    *trace = context;
    return VS_OK;
}

vs_trace_source vs_lend_trace(const vs_trace *trace)
{
    return (vs_trace_source){open_held, NULL, (void *)trace, .loads_outside_code = true};
}

/* The threads take turns at the store, but decode side by side. */
static vs_status open_stored(void *context, const vs_run *run, const vs_trace **trace,
                             vs_error *error)
{
    vs_store_lender *lender = context;
    vs_buffer encoded = {0};
    vs_trace *decoded = NULL;
    pthread_mutex_lock(&lender->lock);
    vs_status status = vs_store_get_encoded(lender->store, run->spec.trace_hash, &encoded, error);
    pthread_mutex_unlock(&lender->lock);
    if (status == VS_OK)
        status = vs_store_decode(lender->store, run->spec.trace_hash, &encoded, run->trace,
                                 &decoded, error);
    vs_buffer_clear(&encoded);
    *trace = decoded;
    return status;
}

static void close_decoded(void *context, const vs_trace *trace)
{
    (void)context;
    vs_trace_free((vs_trace *)trace);
}

vs_trace_source vs_lend_stored(vs_store_lender *lender)
{
    return (vs_trace_source){open_stored, close_decoded, lender};
}

struct vs_shelved {
    char *name;
    vs_buffer encoded;
};

bool vs_shelf_init(vs_shelf *shelf, size_t operand_count)
{
    shelf->traces = vs_zeroed(operand_count, sizeof *shelf->traces);
    shelf->count = shelf->traces ? operand_count : 0;
    return shelf->traces != NULL;
}

void vs_shelf_clear(vs_shelf *shelf)
{
    for (size_t i = 0; i < shelf->count; i++) {
        free(shelf->traces[i].name);
        vs_buffer_clear(&shelf->traces[i].encoded);
    }
    free(shelf->traces);
}

vs_status vs_shelve(const vs_shelf *shelf, size_t operand, const vs_trace *trace, vs_error *error)
{
    if (!shelf->traces)
        return VS_OK;
    struct vs_shelved *place = &shelf->traces[operand];
    VS_TRY(vs_binary_write(trace, &place->encoded, NULL, error));
    return !place->encoded.failed && vs_replace_text(&place->name, trace->name)
               ? VS_OK
               : vs_fail_no_memory(error);
}

static vs_status open_shelved(void *context, const vs_run *run, const vs_trace **trace,
                              vs_error *error)
{
    const vs_shelf *shelf = context;
    for (const struct vs_shelved *kept = shelf->traces; kept < shelf->traces + shelf->count;
         kept++) {
        if (!kept->name || !vs_equal(kept->name, run->trace))
            continue;
        vs_trace *decoded = NULL;
        vs_status status =
            vs_binary_decode(kept->encoded.items, kept->encoded.count, run->trace, &decoded, error);
        *trace = decoded;
        return status;
    }
    return vs_fail(error, VS_BAD_INPUT, "the trace %s is not at hand", run->trace);
}

vs_trace_source vs_lend_shelved(vs_shelf *shelf)
{
    return (vs_trace_source){open_shelved, close_decoded, shelf, .loads_outside_code = true};
}
