#include "device/profile.h"

#include <errno.h>
#include <jansson.h>

#include "base/arith.h"
#include "base/text.h"

#define SCHEMA 1

/* As `vramsim calibrate` measured it. */
static const vs_profile BUILT_IN = {
    .gpu = "NVIDIA H200",
    .driver = "580.178.04, CUDA 13.0",
    .total_memory = UINT64_C(150109880320),
    .context_overhead = 552402944,
    .granularity = 2 * VS_MIB,
    .costs = {[VS_CALL_ALLOCATE] = {59249, 153403},
              [VS_CALL_FREE] = {47508, 643904},
              [VS_CALL_MAP] = {24766, 2297568},
              [VS_CALL_UNMAP] = {23462, 2827183},
              [VS_CALL_RESERVE] = {1245, 0},
              [VS_CALL_RELEASE] = {1182, 0},
              [VS_CALL_WAIT] = {1016, 0}},
};

const char *vs_call_name(vs_call_kind kind)
{
    static const char *const names[] = {
        [VS_CALL_ALLOCATE] = "allocate", [VS_CALL_FREE] = "free",
        [VS_CALL_MAP] = "map",           [VS_CALL_UNMAP] = "unmap",
        [VS_CALL_RESERVE] = "reserve",   [VS_CALL_RELEASE] = "release",
        [VS_CALL_WAIT] = "wait",
    };
    return names[kind];
}

static json_t *profile_json(const vs_profile *profile)
{
    json_t *costs = json_object();
    for (vs_call_kind kind = 0; costs && kind <= VS_CALL_WAIT; kind++) {
        json_t *cost = json_pack("{sIsI}", "fixed_ns", (json_int_t)profile->costs[kind].fixed_ns,
                                 "per_gib_ns", (json_int_t)profile->costs[kind].per_gib_ns);
        if (json_object_set_new(costs, vs_call_name(kind), cost) != 0) {
            json_decref(costs);
            costs = NULL;
        }
    }
    return json_pack("{sisssssIsIsIso}", "schema", SCHEMA, "gpu", profile->gpu, "driver",
                     profile->driver, "total_memory", (json_int_t)profile->total_memory,
                     "context_overhead", (json_int_t)profile->context_overhead, "granularity",
                     (json_int_t)profile->granularity, "costs", costs);
}

char *vs_profile_text(const vs_profile *profile)
{
    json_t *json = profile_json(profile);
    char *text = json ? json_dumps(json, JSON_INDENT(2)) : NULL;
    json_decref(json);
    return text;
}

static vs_status read_number(const json_t *object, const char *key, uint64_t *number,
                             vs_error *error)
{
    const json_t *value = json_object_get(object, key);
    *number = (uint64_t)json_integer_value(value);
    if (json_is_integer(value) && *number < VS_SIZE_LIMIT)
        return VS_OK;
    return vs_fail(error, VS_BAD_INPUT, "`%s` must be a whole number, from 0 to below 2^60", key);
}

static void read_text(const json_t *object, const char *key, char *text, size_t capacity)
{
    const char *value = json_string_value(json_object_get(object, key));
    vs_copy_text(text, capacity, value ? value : "");
}

static vs_status read_costs(const json_t *costs, vs_profile *profile, vs_error *error)
{
    for (vs_call_kind kind = 0; kind <= VS_CALL_WAIT; kind++) {
        const json_t *cost = json_object_get(costs, vs_call_name(kind));
        if (!json_is_object(cost))
            return vs_fail(error, VS_BAD_INPUT, "`costs` lacks `%s`", vs_call_name(kind));
        VS_TRY(read_number(cost, "fixed_ns", &profile->costs[kind].fixed_ns, error));
        VS_TRY(read_number(cost, "per_gib_ns", &profile->costs[kind].per_gib_ns, error));
    }
    return VS_OK;
}

static vs_status read_profile(const json_t *root, vs_profile *profile, vs_error *error)
{
    if (json_integer_value(json_object_get(root, "schema")) != SCHEMA ||
        !json_object_get(root, "costs"))
        return vs_fail(error, VS_BAD_INPUT,
                       "it is not a device profile of this version; `vramsim calibrate` makes one");
    read_text(root, "gpu", profile->gpu, sizeof profile->gpu);
    read_text(root, "driver", profile->driver, sizeof profile->driver);
    VS_TRY(read_number(root, "total_memory", &profile->total_memory, error));
    VS_TRY(read_number(root, "context_overhead", &profile->context_overhead, error));
    VS_TRY(read_number(root, "granularity", &profile->granularity, error));
    if (!vs_is_power_of_two(profile->granularity) || profile->granularity > 2 * VS_MIB)
        return vs_fail(error, VS_BAD_INPUT, "`granularity` must be a power of two, up to 2 MiB");
    if (profile->total_memory <= profile->context_overhead)
        return vs_fail(error, VS_BAD_INPUT, "`total_memory` must be above `context_overhead`");
    return read_costs(json_object_get(root, "costs"), profile, error);
}

vs_status vs_profile_parse(const char *text, vs_profile *profile, vs_error *error)
{
    json_t *root = json_loads(text, 0, NULL);
    vs_status status = read_profile(root, profile, error);
    json_decref(root);
    return status;
}

vs_status vs_profile_load(const char *path, vs_profile *profile, vs_error *error)
{
    *profile = BUILT_IN;
    if (!path)
        return VS_OK;
    FILE *file = fopen(path, "rbe");
    if (!file)
        return vs_fail(error, VS_BAD_INPUT, "cannot read the profile %s: %s", path,
                       strerror(errno));
    json_error_t syntax;
    json_t *root = json_loadf(file, 0, &syntax);
    (void)fclose(file);
    vs_status status = root ? read_profile(root, profile, error)
                            : vs_fail(error, VS_BAD_INPUT, "line %d: %s", syntax.line, syntax.text);
    json_decref(root);
    if (status != VS_OK)
        vs_error_prefix(error, "profile %s: ", path);
    return status;
}

uint64_t vs_profile_cost(const vs_profile *profile, const vs_call *call)
{
    const vs_cost *cost = &profile->costs[call->kind];
    uint64_t scaled;
    if (__builtin_mul_overflow(call->size / VS_MIB, cost->per_gib_ns, &scaled))
        return UINT64_MAX;
    return vs_add_saturating(cost->fixed_ns, scaled / (VS_GIB / VS_MIB));
}
