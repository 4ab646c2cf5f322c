#include "replay/runners/hosted.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/number.h"
#include "replay/runners/child.h"

/* Files in memory, in the order of the host's descriptors. */
enum {
    JOB,
    REPLY,
    PROGRESS,
    FILE_COUNT
};

typedef struct channel {
    int files[FILE_COUNT];
    vs_progress *progress;
} channel;

static vs_status fail_to_connect(vs_error *error, int reason)
{
    return vs_fail(error, VS_ENVIRONMENT, "cannot share memory with the allocator's process: %s",
                   strerror(reason));
}

static vs_status open_channel(channel *link, vs_error *error)
{
    for (int i = 0; i < FILE_COUNT; i++) {
        link->files[i] = memfd_create("vramsim", MFD_CLOEXEC);
        if (link->files[i] < 0)
            return fail_to_connect(error, errno);
    }
    if (ftruncate(link->files[PROGRESS], sizeof(vs_progress)) != 0)
        return fail_to_connect(error, errno);
    void *shared = mmap(NULL, sizeof(vs_progress), PROT_READ, MAP_SHARED, link->files[PROGRESS], 0);
    if (shared == MAP_FAILED)
        return fail_to_connect(error, errno);
    link->progress = shared;
    return VS_OK;
}

static void close_channel(channel *link)
{
    if (link->progress)
        (void)munmap(link->progress, sizeof(vs_progress));
    for (int i = 0; i < FILE_COUNT; i++)
        if (link->files[i] >= 0)
            (void)close(link->files[i]);
}

static vs_status send_job(const channel *link, const vs_hosted_binary *binary, const vs_pass *pass,
                          vs_error *error)
{
    vs_buffer job = {0};
    vs_status status = vs_job_encode(binary, pass, &job, error);
    int failure = status == VS_OK ? vs_write_all(link->files[JOB], job.items, job.count) : 0;
    vs_buffer_clear(&job);
    return failure ? fail_to_connect(error, failure) : status;
}

static vs_status receive_reply(int file, size_t size, vs_pass_result *result, vs_error *error)
{
    void *reply = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
    if (reply == MAP_FAILED)
        return fail_to_connect(error, errno);
    vs_status status = vs_reply_decode(reply, size, result, error);
    (void)munmap(reply, size);
    return status;
}

static vs_status describe_end(const vs_child_end *end, const vs_progress *progress,
                              uint64_t timeout, vs_error *error)
{
    char what[96];
    char when[64] = "before its first allocation";
    if (end->hung)
        (void)snprintf(what, sizeof what, "hung for %" PRIu64 " s (see the option 'timeout')",
                       timeout);
    else if (WIFSIGNALED(end->status))
        (void)snprintf(what, sizeof what, "crashed (%s)", strsignal(WTERMSIG(end->status)));
    else
        (void)snprintf(what, sizeof what, "stopped with status %d", WEXITSTATUS(end->status));
    if (progress->allocations > 0)
        (void)snprintf(when, sizeof when, "at allocation %s", VS_COUNT(progress->allocations));
    return vs_fail(error, VS_POLICY_FAULT, "the allocator %s %s%s%s", what, when,
                   *end->output_tail ? ": " : "", end->output_tail);
}

static vs_status run_host(const channel *link, uint64_t timeout, vs_pass_result *result,
                          vs_error *error)
{
    char host[PATH_MAX];
    VS_TRY(vs_helper_path("allocator-host/allocator-host", host, error));
    vs_child child = {
        .arguments = (const char *const[]){host, NULL},
        .files = link->files,
        .file_count = FILE_COUNT,
        .progress = link->progress,
        .timeout = timeout,
    };
    vs_child_end end;
    VS_TRY(vs_child_run(&child, &end, error));
    struct stat reply;
    if (fstat(link->files[REPLY], &reply) != 0)
        return fail_to_connect(error, errno);
    if (end.status != 0 || reply.st_size == 0)
        return describe_end(&end, link->progress, timeout, error);
    return receive_reply(link->files[REPLY], (size_t)reply.st_size, result, error);
}

vs_status vs_hosted_run(const vs_hosted_binary *binary, uint64_t timeout, const vs_pass *pass,
                        vs_pass_result *result, vs_error *error)
{
    channel link = {.files = {-1, -1, -1}};
    *result = (vs_pass_result){0};
    vs_status status = open_channel(&link, error);
    if (status == VS_OK)
        status = send_job(&link, binary, pass, error);
    if (status == VS_OK)
        status = run_host(&link, timeout, result, error);
    close_channel(&link);
    return status;
}
