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

static vs_status describe_guest(const vs_choice *choice, vs_guest *guest, vs_error *error)
{
    const vs_option_value *values = choice->values;
    *guest = (vs_guest){.kind = VS_GUEST_PLUGGABLE};
    if (!realpath(values[LIBRARY].text, guest->library))
        return vs_fail(error, VS_BAD_INPUT, "cannot open the library '%s': %s",
                       values[LIBRARY].text, strerror(errno));
    memcpy(guest->allocator, guest->library, sizeof guest->allocator);
    if (!vs_copy_text(guest->allocate_name, sizeof guest->allocate_name, values[ALLOCATE].text) ||
        !vs_copy_text(guest->free_name, sizeof guest->free_name, values[FREE].text))
        return vs_fail(error, VS_BAD_INPUT, "the name of a function is too long");
    return VS_OK;
}

static vs_status prepare(vs_choice *choice, vs_error *error)
{
    vs_guest guest;
    VS_TRY(describe_guest(choice, &guest, error));
    return vs_sha256_file(guest.library, choice->binary_hash, error);
}

static vs_status run(const vs_pass *pass, vs_pass_result *result, vs_error *error)
{
    vs_guest guest;
    VS_TRY(describe_guest(pass->choice, &guest, error));
    return vs_hosted_run(&guest, pass->choice->values[TIMEOUT].number, pass, result, error);
}

const vs_runner vs_pluggable_runner = {&description, prepare, run};
