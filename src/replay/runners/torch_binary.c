/* The allocator library of a real PyTorch install, as a policy. */
#include <ctype.h>
#include <inttypes.h>

#include "base/number.h"
#include "base/text.h"
#include "replay/runners/hosted.h"
#include "replay/runners/torch_install.h"

static const vs_option options[] = {
    {"dir", VS_OPTION_TEXT, NULL,
     "the torch folder of an install, wheel or build; any option not listed here goes to it as "
     "PYTORCH_CUDA_ALLOC_CONF"},
    VS_TIMEOUT_OPTION,
    {"timed", VS_OPTION_BOOL, "False", "also measure the allocator's own loop, as replay_loop_ns"},
    {0},
};

typedef struct settings {
    char folder[PATH_MAX];
    uint64_t timeout;
    bool has_timeout;
    bool timed;
    char torch[VS_SETTINGS_LENGTH]; /* the rest, which only the binary can judge */
} settings;

static char *trimmed(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    for (size_t end = strlen(text); end > 0 && isspace((unsigned char)text[end - 1]); end--)
        text[end - 1] = '\0';
    return text;
}

/* What follows "KEY:", or NULL if the item has another key. */
static char *value_of(char *item, const char *key)
{
    if (!vs_starts_with(item, key))
        return NULL;
    char *rest = trimmed(item + strlen(key));
    return *rest == ':' ? trimmed(rest + 1) : NULL;
}

/* It fits, since `parsed->torch` is as large as all the settings. */
static void pass_on(settings *parsed, const char *item)
{
    size_t length = strlen(parsed->torch);
    if (length > 0 && *item)
        parsed->torch[length++] = ',';
    for (; *item; item++)
        if (!isspace((unsigned char)*item))
            parsed->torch[length++] = *item;
    parsed->torch[length] = '\0';
}

static vs_status parse_item(char *item, settings *parsed, vs_error *error)
{
    const char *folder = value_of(item, "dir");
    const char *timeout = value_of(item, "timeout");
    const char *timed = value_of(item, "timed");
    if (folder) {
        (void)vs_copy_text(parsed->folder, sizeof parsed->folder, folder);
    } else if (timeout) {
        parsed->has_timeout = true;
        if (!vs_parse_integer(timeout, &parsed->timeout) || parsed->timeout < 1 ||
            parsed->timeout > VS_TIMEOUT_MOST)
            return vs_fail(error, VS_BAD_INPUT, "timeout must be 1 to %d seconds, not '%s'",
                           VS_TIMEOUT_MOST, timeout);
    } else if (timed) {
        parsed->timed = vs_equal(timed, "True");
        if (!parsed->timed && !vs_equal(timed, "False"))
            return vs_fail(error, VS_BAD_INPUT, "timed must be True or False, not '%s'", timed);
    } else {
        pass_on(parsed, item);
    }
    return VS_OK;
}

static vs_status parse(const char *text, settings *parsed, vs_error *error)
{
    char copy[VS_SETTINGS_LENGTH];
    *parsed = (settings){0};
    (void)vs_parse_integer(VS_TIMEOUT_DEFAULT, &parsed->timeout);
    if (!vs_copy_text(copy, sizeof copy, text))
        return vs_fail(error, VS_BAD_INPUT, "the options are too long");
    for (char *rest = copy; rest;)
        VS_TRY(parse_item(trimmed(strsep(&rest, ",")), parsed, error));
    if (!*parsed->folder)
        return vs_fail(error, VS_BAD_INPUT,
                       "torch-binary needs the option 'dir', such as "
                       "torch-binary,dir:venv/lib/python3.12/site-packages/torch");
    return VS_OK;
}

static vs_status canonicalize(const char *version, const char *text, char *canonical,
                              size_t capacity, vs_error *error)
{
    settings parsed;
    char timeout[32] = "";
    (void)version;
    VS_TRY(parse(text, &parsed, error));
    if (parsed.has_timeout)
        (void)snprintf(timeout, sizeof timeout, ",timeout:%" PRIu64, parsed.timeout);
    int length =
        snprintf(canonical, capacity, "dir:%s%s%s%s%s", parsed.folder, timeout,
                 parsed.timed ? ",timed:True" : "", *parsed.torch ? "," : "", parsed.torch);
    if (length < 0 || (size_t)length >= capacity)
        return vs_fail(error, VS_BAD_INPUT, "the options are too long");
    return VS_OK;
}

static const vs_policy description = {
    .abi = VS_POLICY_ABI,
    .size = sizeof(vs_policy),
    .flags = VS_POLICY_CHECKS_LIMIT,
    .name = "torch-binary",
    .summary = "the allocator library of a real PyTorch install, on a virtual driver",
    .checked_against = "nothing to check: it runs PyTorch's own code",
    .options = options,
    .canonicalize = canonicalize,
};

static vs_status prepare(vs_loaded_policy *loaded, vs_error *error)
{
    settings parsed;
    vs_torch_install install;
    char bridge[PATH_MAX];
    VS_TRY(parse(loaded->settings, &parsed, error));
    VS_TRY(vs_torch_install_find(parsed.folder, &install, error));
    VS_TRY(vs_torch_install_hash(&install, loaded->binary_hash, error));
    return vs_torch_install_bridge(&install, loaded->binary_hash, VS_BRIDGE_REPLAY, bridge, error);
}

static bool did_the_same(const vs_metrics *a, const vs_metrics *b)
{
    return a->peak_allocated == b->peak_allocated && a->final_allocated == b->final_allocated &&
           a->peak_reserved == b->peak_reserved;
}

/* PyTorch's allocator cannot be reset, so the timed loop needs a process of its own. */
static vs_status add_timing(vs_hosted_binary *binary, uint64_t timeout, const vs_pass *pass,
                            vs_pass_result *result, vs_error *error)
{
    vs_pass_result timing;
    binary->timed = true;
    vs_status status = vs_hosted_run(binary, timeout, pass, &timing, error);
    if (status == VS_OK && !did_the_same(&timing.metrics, &result->metrics))
        status = vs_fail(error, VS_POLICY_FAULT, "the timed loop did other work than the replay");
    VS_EACH (measurement, &timing.measurements)
        if (status == VS_OK && !VS_PUSH(&result->measurements, *measurement))
            status = vs_fail_no_memory(error);
    vs_pass_result_clear(&timing);
    return status;
}

static vs_status run(const vs_pass *pass, vs_pass_result *result, vs_error *error)
{
    settings parsed;
    vs_torch_install install;
    vs_hosted_binary binary = {.kind = VS_BINARY_TORCH};
    VS_TRY(parse(pass->policy->settings, &parsed, error));
    VS_TRY(vs_torch_install_find(parsed.folder, &install, error));
    VS_TRY(vs_torch_install_bridge(&install, pass->policy->binary_hash, VS_BRIDGE_REPLAY,
                                   binary.library, error));
    memcpy(binary.allocator, install.allocator, sizeof binary.allocator);
    memcpy(binary.settings, parsed.torch, sizeof binary.settings);
    VS_TRY(vs_hosted_run(&binary, parsed.timeout, pass, result, error));
    bool is_main_pass = pass->keep & VS_KEEP_SAMPLES;
    if (!parsed.timed || !is_main_pass)
        return VS_OK;
    return add_timing(&binary, parsed.timeout, pass, result, error);
}

const vs_runner vs_torch_binary_runner = {&description, prepare, run};
