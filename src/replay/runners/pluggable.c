/* Any library written for PyTorch's CUDAPluggableAllocator, as a policy. */
#include <errno.h>

#include "base/sha256.h"
#include "base/text.h"
#include "replay/runners/hosted.h"

enum {
    LIBRARY,
    ALLOCATE,
    FREE,
    TIMEOUT
};

static const vs_option options[] = {
    [LIBRARY] = {"lib", VS_OPTION_TEXT, NULL, "the shared library"},
    [ALLOCATE] = {"alloc", VS_OPTION_TEXT, NULL, "its void *NAME(size, device, stream)"},
    [FREE] = {"free", VS_OPTION_TEXT, NULL, "its void NAME(pointer, size, device, stream)"},
    [TIMEOUT] = VS_TIMEOUT_OPTION,
    {0},
};

static const vs_policy description = {
    .abi = VS_POLICY_ABI,
    .size = sizeof(vs_policy),
    .name = "pluggable",
    .summary = "a library written for PyTorch's CUDAPluggableAllocator, on a virtual driver",
    .checked_against = "nothing to check: it runs the library itself",
    .options = options,
};

static vs_status describe_binary(const vs_loaded_policy *loaded, vs_hosted_binary *binary,
                                 vs_error *error)
{
    const vs_option_value *values = loaded->values;
    *binary = (vs_hosted_binary){.kind = VS_BINARY_PLUGGABLE};
    if (!realpath(values[LIBRARY].text, binary->library))
        return vs_fail(error, VS_BAD_INPUT, "cannot open the library '%s': %s",
                       values[LIBRARY].text, strerror(errno));
    memcpy(binary->allocator, binary->library, sizeof binary->allocator);
    if (!vs_copy_text(binary->allocate_name, sizeof binary->allocate_name, values[ALLOCATE].text) ||
        !vs_copy_text(binary->free_name, sizeof binary->free_name, values[FREE].text))
        return vs_fail(error, VS_BAD_INPUT, "the name of a function is too long");
    return VS_OK;
}

static vs_status prepare(vs_loaded_policy *loaded, vs_error *error)
{
    vs_hosted_binary binary;
    VS_TRY(describe_binary(loaded, &binary, error));
    return vs_sha256_file(binary.library, loaded->binary_hash, error);
}

static vs_status run(const vs_pass *pass, vs_pass_result *result, vs_error *error)
{
    vs_hosted_binary binary;
    VS_TRY(describe_binary(pass->policy, &binary, error));
    return vs_hosted_run(&binary, pass->policy->values[TIMEOUT].number, pass, result, error);
}

const vs_runner vs_pluggable_runner = {&description, prepare, run};
