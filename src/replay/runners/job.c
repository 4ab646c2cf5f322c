#include "replay/runners/job.h"

#include "base/text.h"
#include "trace/binary.h"

/* Followed by the script's calls and the trace. */
typedef struct job_header {
    uint64_t header_size; /* with the version, tells a host from another build */
    char version[32];
    vs_hosted_binary binary;
    vs_pass pass;
    uint32_t flags;
    char name[VS_ERROR_LENGTH];
    char device[32];
    uint64_t gpu_index;
    uint64_t script_length;
} job_header;

typedef struct cursor {
    const char *next;
    size_t left;
    vs_status status;
} cursor;

static bool take(cursor *from, void *destination, size_t size)
{
    if (from->status == VS_OK && size > from->left)
        from->status = VS_POLICY_FAULT;
    if (from->status != VS_OK)
        return false;
    memcpy(destination, from->next, size);
    from->next += size;
    from->left -= size;
    return true;
}

static void *take_items(cursor *from, size_t *count, size_t *capacity, size_t item_size)
{
    size_t wanted = *count;
    *count = *capacity = 0;
    if (from->status == VS_OK && wanted > from->left / item_size)
        from->status = VS_POLICY_FAULT;
    if (from->status != VS_OK || wanted == 0)
        return NULL;
    void *items = malloc(wanted * item_size);
    if (!items) {
        from->status = VS_NO_MEMORY;
        return NULL;
    }
    (void)take(from, items, wanted * item_size);
    *count = *capacity = wanted;
    return items;
}

/* The array's count is set already; its pointer is the other process's, and is replaced. */
#define TAKE_ARRAY(from, array) \
    ((array)->items = take_items(from, &(array)->count, &(array)->capacity, sizeof *(array)->items))

#define PUT_ARRAY(out, array) \
    vs_buffer_append(out, (array)->items, (array)->count * sizeof *(array)->items)

vs_status vs_job_encode(const vs_hosted_binary *binary, const vs_pass *pass, vs_buffer *out,
                        vs_error *error)
{
    job_header header = {
        .header_size = sizeof header,
        .version = PACKAGE_VERSION,
        .binary = *binary,
        .pass = *pass,
        .flags = pass->policy->table.flags,
        .script_length = pass->script ? pass->script->count : 0,
    };
    (void)vs_copy_text(header.name, sizeof header.name, pass->policy->name);
    (void)vs_copy_text(header.device, sizeof header.device, pass->device ? pass->device : "");
    while (pass->trace->gpus.items[header.gpu_index] != pass->gpu)
        header.gpu_index++;
    vs_buffer_append(out, &header, sizeof header);
    if (pass->script)
        PUT_ARRAY(out, pass->script);
    VS_TRY(vs_binary_write(pass->trace, out, NULL, error));
    return out->failed ? vs_fail_no_memory(error) : VS_OK;
}

vs_status vs_job_decode(const void *bytes, size_t size, vs_job *job, vs_error *error)
{
    cursor from = {.next = bytes, .left = size};
    job_header header;
    *job = (vs_job){0};
    if (!take(&from, &header, sizeof header) || header.header_size != sizeof header ||
        strncmp(header.version, PACKAGE_VERSION, sizeof header.version) != 0)
        return vs_fail(error, VS_ENVIRONMENT,
                       "the allocator host is from another build of vramsim");
    job->script.count = header.script_length;
    TAKE_ARRAY(&from, &job->script);
    if (from.status != VS_OK)
        return vs_fail_no_memory(error);
    VS_TRY(vs_binary_decode(from.next, from.left, "the trace", &job->trace, error));

    job->binary = header.binary;
    memcpy(job->name, header.name, sizeof job->name);
    memcpy(job->device, header.device, sizeof job->device);
    job->policy.name = job->name;
    job->policy.table.flags = header.flags;
    job->pass = header.pass;
    job->pass.trace = job->trace;
    job->pass.gpu = job->trace->gpus.items[header.gpu_index];
    job->pass.policy = &job->policy;
    job->pass.device = header.pass.device ? job->device : NULL;
    job->pass.script = header.pass.script ? &job->script : NULL;
    return VS_OK;
}

void vs_reply_encode(const vs_error *outcome, const vs_pass_result *result, vs_buffer *out)
{
    vs_buffer_append(out, outcome, sizeof *outcome);
    if (outcome->status != VS_OK)
        return;
    vs_buffer_append(out, result, sizeof *result);
    PUT_ARRAY(out, &result->samples);
    PUT_ARRAY(out, &result->placements);
    PUT_ARRAY(out, &result->calls);
    PUT_ARRAY(out, &result->measurements);
    PUT_ARRAY(out, &result->layout.segments);
    PUT_ARRAY(out, &result->layout.blocks);
}

static void take_result(cursor *from, vs_pass_result *result)
{
    if (!take(from, result, sizeof *result))
        return;
    TAKE_ARRAY(from, &result->samples);
    TAKE_ARRAY(from, &result->placements);
    TAKE_ARRAY(from, &result->calls);
    TAKE_ARRAY(from, &result->measurements);
    TAKE_ARRAY(from, &result->layout.segments);
    TAKE_ARRAY(from, &result->layout.blocks);
    result->caveat[sizeof result->caveat - 1] = '\0';
    VS_EACH (measurement, &result->measurements) {
        measurement->name[sizeof measurement->name - 1] = '\0';
        measurement->text[sizeof measurement->text - 1] = '\0';
    }
}

vs_status vs_reply_decode(const void *bytes, size_t size, vs_pass_result *result, vs_error *error)
{
    cursor from = {.next = bytes, .left = size};
    vs_error outcome;
    *result = (vs_pass_result){0};
    if (take(&from, &outcome, sizeof outcome) && outcome.status != VS_OK)
        return vs_fail(error, outcome.status, "%.*s", VS_ERROR_LENGTH - 1, outcome.message);
    take_result(&from, result);
    if (from.status == VS_NO_MEMORY)
        return vs_fail_no_memory(error);
    if (from.status != VS_OK || from.left != 0)
        return vs_fail(error, VS_POLICY_FAULT, "the allocator's process sent a damaged result");
    return VS_OK;
}
