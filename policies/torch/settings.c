#include "torch/settings.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/arith.h"
#include "base/number.h"
#include "base/text.h"

typedef struct parser {
    const char *version;
    vs_torch_traits traits;
    vs_torch_settings *settings;
    const char *key;
    vs_error *error;
} parser;

static vs_status reject(const parser *parsing, const char *value, const char *rule)
{
    return vs_fail(parsing->error, VS_BAD_INPUT, "%s must be %s, not '%s'", parsing->key, rule,
                   value);
}

/* Values. As in PyTorch, whatever follows a number is ignored. */

static bool scan_integer(const char *text, uint64_t *value)
{
    text += *text == '+';
    *value = strtoull(text, NULL, 10);
    return isdigit((unsigned char)*text) && *value != UINT64_MAX;
}

static vs_status parse_bool(const parser *parsing, const char *value, bool *flag)
{
    *flag = vs_equal(value, "True");
    return *flag || vs_equal(value, "False") ? VS_OK : reject(parsing, value, "True or False");
}

static vs_status parse_mib(const parser *parsing, const char *value, uint64_t least, uint64_t *size)
{
    uint64_t mib;
    if (!scan_integer(value, &mib) || mib < least)
        return vs_fail(parsing->error, VS_BAD_INPUT,
                       "%s must be a whole number of MiB, at least %" PRIu64 ", not '%s'",
                       parsing->key, least, value);
    *size = vs_min(mib, VS_SIZE_LIMIT / VS_MIB) * VS_MIB;
    return VS_OK;
}

/* Options */

static vs_status parse_large_segment(parser *parsing, const char *value)
{
    VS_TRY(parse_mib(parsing, value, 11, &parsing->settings->large_segment));
    parsing->settings->non_split_rounding = parsing->settings->large_segment;
    return VS_OK;
}

static uint64_t least_oversize_mib(const parser *parsing)
{
    return parsing->settings->large_segment / VS_MIB + !(parsing->traits & VS_TORCH_SHARED_PARSER);
}

static vs_status parse_max_split(parser *parsing, const char *value)
{
    return parse_mib(parsing, value, least_oversize_mib(parsing), &parsing->settings->max_split);
}

static vs_status parse_non_split_rounding(parser *parsing, const char *value)
{
    return parse_mib(parsing, value, least_oversize_mib(parsing),
                     &parsing->settings->non_split_rounding);
}

static vs_status parse_bypass(parser *parsing, const char *value)
{
    return parse_mib(parsing, value, 0, &parsing->settings->roundup_bypass);
}

static vs_status parse_threshold(parser *parsing, const char *value)
{
    double *threshold = &parsing->settings->collection_threshold;
    if (!vs_scan_real(value, threshold) || *threshold <= 0 || *threshold >= 1)
        return reject(parsing, value, "above 0 and below 1");
    return VS_OK;
}

static vs_status parse_fraction(parser *parsing, const char *value)
{
    double *fraction = &parsing->settings->fraction;
    if (!vs_scan_real(value, fraction) || *fraction < 0 || *fraction > 1)
        return reject(parsing, value, "from 0 to 1");
    return VS_OK;
}

static vs_status parse_expandable(parser *parsing, const char *value)
{
    return parse_bool(parsing, value, &parsing->settings->expandable);
}

static vs_status parse_capture_reuse(parser *parsing, const char *value)
{
    return parse_bool(parsing, value, &parsing->settings->capture_reuse);
}

static vs_status parse_throw(parser *parsing, const char *value)
{
    return parse_bool(parsing, value, &parsing->settings->throws_early);
}

/* PyTorch only warns of a bad value, and keeps its default. */
static vs_status parse_reserve(parser *parsing, const char *value)
{
    vs_torch_settings *settings = parsing->settings;
    const char *unit = vs_scan_real(value, &settings->reserve);
    settings->reserve_is_gib = unit && (vs_equal(unit, "G") || vs_equal(unit, "g"));
    if (!unit || settings->reserve <= 0 || (*unit && !settings->reserve_is_gib))
        return reject(parsing, value, "a share of the card such as 0.5, or GiB such as 40G");
    return VS_OK;
}

/* A stream gets a class only from C++, and a trace does not record it. */
static vs_status check_classes(parser *parsing, const char *value)
{
    return *value == '[' ? VS_OK : reject(parsing, value, "a list like [serving:0.25]");
}

static vs_status parse_backend(parser *parsing, const char *value)
{
    return vs_equal(value, "native") ? VS_OK : reject(parsing, value, "native or cudaMallocAsync");
}

static vs_status check_host_bool(parser *parsing, const char *value)
{
    bool unused;
    return parse_bool(parsing, value, &unused);
}

static vs_status check_host_number(parser *parsing, const char *value)
{
    uint64_t unused;
    return scan_integer(value, &unused) ? VS_OK : reject(parsing, value, "a whole number");
}

static void fill_divisions(vs_torch_settings *settings, size_t first, size_t end, uint64_t count)
{
    for (size_t slot = first; slot < end; slot++)
        settings->divisions[slot] = count;
}

/* `value` is "[K:D,K:D,>:D]". */
static vs_status parse_division_list(parser *parsing, const char *value)
{
    const char *rule = "a list like [256:1,512:2,>:8], in which every number is a power of two";
    bool allows_zero = !(parsing->traits & VS_TORCH_ONE_DIVISION_IS_EXACT);
    size_t after_last = 0; /* the slot after the last one named; 0 before the first */
    const char *item = value + 1;
    for (; *item != ']'; item += *item == ',') {
        const char *colon = item + strcspn(item, ":,]");
        uint64_t mib = 1;
        uint64_t count;
        if (*colon != ':' || !scan_integer(colon + 1, &count) ||
            (*item != '>' && !scan_integer(item, &mib)) || !vs_is_power_of_two(mib) ||
            !(vs_is_power_of_two(count) || (count == 0 && allows_zero)))
            return reject(parsing, value, rule);

        if (*item == '>') {
            /* The old parser overwrites the last slot named; both take that to be 0 if none was. */
            size_t first = vs_max(after_last, 1) - !(parsing->traits & VS_TORCH_SHARED_PARSER);
            fill_divisions(parsing->settings, first, VS_TORCH_DIVISION_SLOTS, count);
        } else {
            size_t slot = vs_min(vs_floor_log2(mib), VS_TORCH_DIVISION_SLOTS - 1);
            fill_divisions(parsing->settings, after_last == 0 ? 0 : slot, slot + 1, count);
            after_last = slot + 1;
        }
        item = colon + strcspn(colon, ",]");
    }
    return item[1] == '\0' ? VS_OK : reject(parsing, value, rule);
}

static vs_status parse_divisions(parser *parsing, const char *value)
{
    if (*value == '[' && !(parsing->traits & VS_TORCH_DIVISION_TABLE))
        return vs_fail(parsing->error, VS_BAD_INPUT,
                       "PyTorch %s takes one number for %s; the first release with a list is %s",
                       parsing->version, parsing->key,
                       vs_torch_first_with(VS_TORCH_DIVISION_TABLE));
    if (*value == '[')
        return parse_division_list(parsing, value);
    uint64_t count;
    if (!scan_integer(value, &count) || !vs_is_power_of_two(count))
        return reject(parsing, value, "a power of two");
    fill_divisions(parsing->settings, 0, VS_TORCH_DIVISION_SLOTS, count);
    return VS_OK;
}

typedef struct known_key {
    const char *name;
    vs_torch_traits needs;
    vs_status (*parse)(parser *parsing, const char *value);
    const char *since; /* the first release, if no trait is needed */
} known_key;

static const known_key KEYS[] = {
    {"large_segment_size_mb", VS_TORCH_LARGE_SEGMENT_OPTION, parse_large_segment},
    {"max_split_size_mb", VS_TORCH_MAX_SPLIT, parse_max_split},
    {"max_non_split_rounding_mb", VS_TORCH_NON_SPLIT_ROUNDING, parse_non_split_rounding},
    {"garbage_collection_threshold", VS_TORCH_COLLECTION, parse_threshold},
    {"roundup_power2_divisions", VS_TORCH_DIVISIONS, parse_divisions},
    {"roundup_bypass_threshold_mb", VS_TORCH_ROUNDUP_BYPASS, parse_bypass},
    {"expandable_segments", VS_TORCH_EXPANDABLE, parse_expandable},
    {"per_process_memory_fraction", VS_TORCH_FRACTION_OPTION, parse_fraction},
    {"graph_capture_record_stream_reuse", VS_TORCH_CAPTURE_REUSE, parse_capture_reuse},
    {"backend", VS_TORCH_BACKEND, parse_backend},
    {"throw_on_cudamalloc_oom", VS_TORCH_THROW_OPTION, parse_throw},
    {"expandable_segments_reserve", VS_TORCH_RESERVE_OPTION, parse_reserve},

    /* These move no block on the device, so they are no trait. */
    {"release_lock_on_cudamalloc", 0, check_host_bool, "2.2"},
    {"release_lock_on_hipmalloc", 0, check_host_bool, "2.2"},
    {"pinned_use_cuda_host_register", 0, check_host_bool, "2.2"},
    {"pinned_use_hip_host_register", 0, check_host_bool, "2.2"},
    {"pinned_num_register_threads", 0, check_host_number, "2.2"},
    {"pinned_use_background_threads", 0, check_host_bool, "2.6"},
    {"pinned_reserve_segment_size_mb", 0, check_host_number, "2.10"},
    {"pinned_free_catch_all", 0, check_host_bool, "2.12"},
    {"pinned_max_cached_size_mb", 0, check_host_number, "2.13"},
    {"pinned_max_round_threshold_mb", 0, check_host_number, "2.13"},
    {"expandable_segments_reserve_by_class", 0, check_classes, "2.15"},
};

const vs_option vs_torch_options[] = {
    {"expandable_segments", VS_OPTION_BOOL, "False", "grow and shrink segments page by page"},
    {"expandable_segments_reserve", VS_OPTION_TEXT, "1.125",
     "the addresses of one expandable segment: a share of the card, or GiB such as 40G"},
    {"garbage_collection_threshold", VS_OPTION_REAL, "off",
     "release old cached blocks above this share of the limit; needs a limit"},
    {"large_segment_size_mb", VS_OPTION_INTEGER, "20",
     "the segment for requests from 1 to 10 MiB, and the large page"},
    {"max_non_split_rounding_mb", VS_OPTION_INTEGER, "20",
     "how much larger than the request an unsplittable block may be"},
    {"max_split_size_mb", VS_OPTION_INTEGER, "unlimited",
     "never split blocks of this size or more"},
    {"per_process_memory_fraction", VS_OPTION_REAL, "1", "the limit, as a share of the card"},
    {"roundup_power2_divisions", VS_OPTION_TEXT, "off",
     "round to this many steps per power of two; or a list like [256:1,512:2,>:8]"},
    {"roundup_bypass_threshold_mb", VS_OPTION_INTEGER, "unlimited",
     "1.13 only: no such rounding above this size"},
    {"throw_on_cudamalloc_oom", VS_OPTION_BOOL, "False",
     "fail without a flush when growing would pass the size of the card"},
    {"graph_capture_record_stream_reuse", VS_OPTION_BOOL, "False",
     "accepted, but the trace decides when frees complete"},
    {"backend", VS_OPTION_TEXT, "native", "cudaMallocAsync selects the cuda-async policy"},
    {NULL},
};

static vs_status reject_for_release(const parser *parsing, const known_key *key)
{
    const char *first = key->since ? key->since : vs_torch_first_with(key->needs);
    bool too_old = vs_compare_versions(parsing->version, first) < 0;
    return vs_fail(parsing->error, VS_BAD_INPUT,
                   "PyTorch %s has no %s; the %s release with it is %s", parsing->version,
                   key->name, too_old ? "first" : "last",
                   too_old ? first : vs_torch_last_with(key->needs));
}

static vs_status parse_item(parser *parsing, const char *name, const char *value)
{
    vs_suggestion nearest = {.typed = name};
    for (const known_key *key = KEYS; key < KEYS + VS_COUNT_OF(KEYS); key++) {
        vs_suggestion_offer(&nearest, key->name);
        if (!vs_equal(key->name, name))
            continue;
        parsing->key = key->name;
        bool exists = key->since ? vs_compare_versions(parsing->version, key->since) >= 0
                                 : (parsing->traits & key->needs) != 0;
        return exists ? key->parse(parsing, value) : reject_for_release(parsing, key);
    }
    vs_error_set(parsing->error, VS_BAD_INPUT, "PyTorch has no allocator option '%s'", name);
    return vs_error_suggest(parsing->error, &nearest);
}

/* Cuts the next "key:value" off `*rest`, in place. */
static vs_status cut_item(parser *parsing, char **rest, char **key, char **value)
{
    *key = *rest;
    char *colon = *key + strcspn(*key, ":,");
    if (*colon != ':')
        return vs_fail(parsing->error, VS_BAD_INPUT, "'%.*s' is not of the form key:value",
                       (int)(colon - *key), *key);
    *colon = '\0';
    *value = colon + 1;
    char *end = **value == '[' ? strchr(*value, ']') : *value;
    if (!end)
        return vs_fail(parsing->error, VS_BAD_INPUT, "the list after %s has no closing ']'", *key);
    end += strcspn(end, ",");
    *rest = end + (*end == ',');
    *end = '\0';
    return VS_OK;
}

/* Parses either large_segment_size_mb, which bounds the others and so comes first, or the rest. */
static vs_status parse_round(parser *parsing, const char *text, bool first_round)
{
    char *items = malloc(strlen(text) + 1);
    if (!items)
        return vs_fail_no_memory(parsing->error);
    size_t length = 0;
    for (; *text; text++) {
        if (!isspace((unsigned char)*text))
            items[length++] = *text;
    }
    items[length] = '\0';

    vs_status status = VS_OK;
    for (char *rest = items; status == VS_OK && *rest;) {
        char *key;
        char *value = NULL;
        status = cut_item(parsing, &rest, &key, &value);
        if (status == VS_OK && vs_equal(key, KEYS[0].name) == first_round)
            status = parse_item(parsing, key, value);
    }
    free(items);
    return status;
}

vs_status vs_torch_parse_settings(const char *version, const char *text,
                                  vs_torch_settings *settings, vs_error *error)
{
    *settings = (vs_torch_settings){
        .large_segment = VS_TORCH_DEFAULT_LARGE_SEGMENT,
        .max_split = VS_TORCH_UNLIMITED,
        .non_split_rounding = VS_TORCH_DEFAULT_LARGE_SEGMENT,
        .roundup_bypass = VS_TORCH_UNLIMITED,
        .fraction = 1,
    };
    parser parsing = {version, vs_torch_traits_of(version), settings, NULL, error};
    VS_TRY(parse_round(&parsing, text, true));
    return parse_round(&parsing, text, false);
}
