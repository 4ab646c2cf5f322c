#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "host.h"

vs_host_state vs_host;

/* NULL if the descriptor is not a file that a runner opened. */
static void *map_file(int descriptor, int protection, size_t *size)
{
    struct stat file;
    if (fstat(descriptor, &file) != 0)
        return NULL;
    *size = (size_t)file.st_size;
    void *bytes = mmap(NULL, *size, protection, MAP_SHARED, descriptor, 0);
    return bytes == MAP_FAILED ? NULL : bytes;
}

static vs_status carry_out(vs_job *job, vs_pass_result *result, vs_error *error)
{
    if (job->binary.timed)
        return vs_torch_time(result, error);
    bool is_torch = job->binary.kind == VS_BINARY_TORCH;
    uint32_t flags = job->policy.table.flags;
    job->policy.table = is_torch ? vs_hosted_torch : vs_hosted_pluggable;
    job->policy.table.flags = flags;
    VS_TRY(vs_pass_run_here(&job->pass, result, error));
    return is_torch ? vs_torch_report(result, error) : VS_OK;
}

int main(void)
{
    size_t job_size = 0;
    size_t progress_size = 0;
    const void *job = map_file(VS_JOB_DESCRIPTOR, PROT_READ, &job_size);
    vs_host.progress = map_file(VS_PROGRESS_DESCRIPTOR, PROT_READ | PROT_WRITE, &progress_size);
    if (!job || !vs_host.progress || progress_size != sizeof(vs_progress)) {
        (void)fputs("allocator-host is for vramsim to start; see vramsim policies\n", stderr);
        return 2;
    }
    (void)prctl(PR_SET_PDEATHSIG, SIGKILL);
    (void)setrlimit(RLIMIT_CORE, &(struct rlimit){0});

    vs_error outcome = {0};
    vs_pass_result result = {0};
    vs_host.error = &outcome;
    vs_status status = vs_job_decode(job, job_size, &vs_host.job, &outcome);
    if (status == VS_OK)
        status = carry_out(&vs_host.job, &result, &outcome);
    outcome.status = status;

    vs_buffer reply = {0};
    vs_reply_encode(&outcome, &result, &reply);
    bool is_sent = !reply.failed && !vs_write_all(VS_REPLY_DESCRIPTOR, reply.items, reply.count);
    /* The binary's destructors would call a device that is closed. */
    _exit(is_sent ? EXIT_SUCCESS : EXIT_FAILURE);
}
