/* Where a comparison gets the traces of its runs. */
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
    vs_status status = vs_store_get_encoded(lender->store, run->trace_hash, &encoded, error);
    pthread_mutex_unlock(&lender->lock);
    if (status == VS_OK)
        status = vs_binary_decode(encoded.items, encoded.count, run->trace, &decoded, error);
    vs_buffer_clear(&encoded);
    *trace = decoded;
    return status;
}

static void close_stored(void *context, const vs_trace *trace)
{
    (void)context;
    vs_trace_free((vs_trace *)trace);
}

vs_trace_source vs_lend_stored(vs_store_lender *lender)
{
    return (vs_trace_source){open_stored, close_stored, lender};
}
