#include "model/workload.h"

#include "base/arith.h"
#include "base/text.h"
#include "model/run.h"

static bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

vs_workload vs_workload_of(const char *path)
{
    const char *name = vs_equal(path, "-") ? "stdin" : vs_base_name(path);
    name += strspn(name, ".");
    size_t length = strcspn(name, ".");
    while (name[length] && is_digit(name[length - 1]) && is_digit(name[length + 1]))
        length += 1 + strcspn(name + length + 1, ".");
    vs_workload workload;
    vs_copy_text(workload.text, vs_min(sizeof workload.text, length + 1), name);
    return workload;
}

vs_workload vs_run_workload(const vs_run *run)
{
    vs_workload workload = vs_workload_of(run->trace);
    const char *given = run->workload ? run->workload : "";
    bool was_cut = !vs_run_profile(run) && strcspn(workload.text, ".") == strlen(given) &&
                   vs_starts_with(workload.text, given);
    if (!was_cut)
        vs_copy_text(workload.text, sizeof workload.text, given);
    return workload;
}
