#include "batch/archive.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/arith.h"
#include "base/text.h"
#include "model/run.h"
#include "replay/plan.h"
#include "store/database.h"
#include "trace/binary.h"

#define LABEL_PREFIX "label:"

vs_archive *vs_archive_new(const vs_batch *batch)
{
    vs_archive *archive = malloc(sizeof *archive);
    vs_kept_trace *inputs = archive ? vs_zeroed(batch->input_count, sizeof *inputs) : NULL;
    if (!inputs) {
        free(archive);
        return NULL;
    }
    *archive = (vs_archive){NULL, PTHREAD_MUTEX_INITIALIZER, inputs, batch->input_count};
    return archive;
}

void vs_archive_free(vs_archive *archive)
{
    if (!archive)
        return;
    for (size_t i = 0; i < archive->input_count; i++) {
        vs_trace_free(archive->inputs[i].owned);
        vs_buffer_clear(&archive->inputs[i].encoded);
    }
    vs_store_close(archive->store);
    free(archive->inputs);
    free(archive);
}

/* Labels */

vs_status vs_archive_open_store(vs_archive *archive, const vs_batch *batch, vs_error *error)
{
    if (!batch->database)
        return vs_fail(error, VS_BAD_INPUT, "--no-db rules out labels");
    return archive->store ? VS_OK
                          : vs_store_open(batch->database, VS_STORE_READ, &archive->store, error);
}

static vs_status find_label(vs_archive *archive, const vs_batch *batch, const char *label,
                            vs_error *error)
{
    if (batch->database && access(batch->database, F_OK) != 0)
        return vs_fail(error, VS_BAD_INPUT, "there is no database %s to hold such a label",
                       batch->database);
    VS_TRY(vs_archive_open_store(archive, batch, error));
    return vs_store_check_label(archive->store, label, error);
}

static bool is_written_as_path(const char *name)
{
    return *name == '/' || vs_starts_with(name, "./") || vs_starts_with(name, "../");
}

vs_status vs_archive_resolve(vs_archive *archive, const vs_batch *batch, vs_input *input,
                             vs_error *error)
{
    const char *name = input->path_or_label;
    if (!name)
        return input->label ? find_label(archive, batch, input->label, error) : VS_OK;
    struct stat file;
    bool is_file = stat(name, &file) == 0;
    *input = (vs_input){.path = name};
    if (vs_equal(name, "-") || (is_file && is_written_as_path(name)))
        return VS_OK;
    vs_status status = find_label(archive, batch, name, error);
    if (is_file && status == VS_OK && S_ISDIR(file.st_mode))
        *input = (vs_input){.label = name};
    else if (is_file && status == VS_OK)
        return vs_fail(error, VS_BAD_INPUT,
                       "'%s' is both a file and a label in %s; write ./%s or " LABEL_PREFIX "%s",
                       name, batch->database, name, name);
    if (is_file)
        return status == VS_BAD_INPUT ? VS_OK : status;
    if (status == VS_BAD_INPUT && vs_starts_with(name, LABEL_PREFIX)) {
        name += strlen(LABEL_PREFIX);
        status = find_label(archive, batch, name, error);
    } else if (status == VS_BAD_INPUT) {
        vs_error_prefix(error, "'%s' is not a file, and ", name);
    }
    *input = (vs_input){.label = name};
    return status;
}

vs_status vs_archive_load_label(vs_archive *archive, const vs_batch *batch, const char *label,
                                vs_run_list *runs, vs_error *error)
{
    vs_run_filter filter = {
        .label = label, .workload = batch->workload, .has_gpu = batch->has_gpu, .gpu = batch->gpu};
    for (size_t i = 0; i < vs_max(batch->policy_count, 1); i++) {
        filter.policy = batch->policy_count ? batch->policies[i] : NULL;
        if (!vs_batch_repeats_policy(batch, i))
            VS_TRY(vs_store_find(archive->store, &filter, runs, error));
    }
    return VS_OK;
}

vs_status vs_batch_check_for_labels(const vs_batch *batch, vs_error *error)
{
    const vs_conditions *given = &batch->replay.conditions;
    const char *flag = given->capacity       ? "capacity"
                       : given->limit        ? "limit"
                       : given->total_memory ? "total-memory"
                       : batch->edits        ? "what-if"
                                             : NULL;
    return flag ? vs_fail(error, VS_BAD_INPUT,
                          "--%s is for trace files; the runs of a label keep what they were "
                          "replayed with",
                          flag)
                : VS_OK;
}

/* Traces */

vs_status vs_archive_keep(vs_archive *archive, size_t input, const vs_encoded_trace *trace,
                          vs_error *error)
{
    vs_buffer *kept = &archive->inputs[input].encoded;
    vs_buffer_append(kept, trace->bytes.items, trace->bytes.count);
    return kept->failed ? vs_fail_no_memory(error) : VS_OK;
}

/* The threads take turns at the store, but decode side by side. */
static vs_status read_stored(vs_archive *archive, const vs_run *run, vs_trace **trace,
                             vs_error *error)
{
    vs_buffer encoded = {0};
    pthread_mutex_lock(&archive->lock);
    vs_status status = vs_store_get_encoded(archive->store, run->spec.trace_hash, &encoded, error);
    pthread_mutex_unlock(&archive->lock);
    if (status == VS_OK)
        status = vs_store_decode(archive->store, run->spec.trace_hash, &encoded, run->trace, trace,
                                 error);
    vs_buffer_clear(&encoded);
    return status;
}

vs_status vs_archive_borrow(vs_archive *archive, const vs_run *run, const vs_trace **trace,
                            vs_trace **owned, vs_error *error)
{
    bool is_stored = vs_run_is_stored(run);
    vs_kept_trace kept = !is_stored && run->input < archive->input_count
                             ? archive->inputs[run->input]
                             : (vs_kept_trace){0};
    struct stat file;
    vs_status status = VS_OK;
    *owned = NULL;
    if (is_stored && archive->store)
        status = read_stored(archive, run, owned, error);
    else if (kept.encoded.count)
        status = vs_binary_decode(kept.encoded.items, kept.encoded.count, run->trace, owned, error);
    else if (!kept.trace && !is_stored && stat(run->trace, &file) == 0 && S_ISREG(file.st_mode))
        status = vs_batch_open(&(vs_batch){.edits = run->spec.edits, .workers.threads = 1},
                               &(vs_input){run->trace}, trace, owned, error);
    else if (!kept.trace)
        status = vs_fail(error, VS_BAD_INPUT, "the trace %s is not at hand", run->trace);
    *trace = *owned ? *owned : kept.trace;
    return status;
}

vs_status vs_check_run_is_safe(const vs_run *run, vs_error *error)
{
    if (!vs_run_is_stored(run))
        return VS_OK;
    if (!vs_policy_is_recorded(run->policy))
        VS_TRY(vs_policy_check_bundled(run->policy, error));
    return vs_policy_check_bundled(run->spec.allocator, error);
}
