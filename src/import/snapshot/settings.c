/* What a snapshot says about the allocator that made it: its settings, and its release. */
#include <ctype.h>
#include <inttypes.h>

#include "base/arith.h"
#include "base/number.h"
#include "base/text.h"
#include "import/snapshot/recording.h"

#define ALIGNMENT 512

uint64_t vs_recorded_rounding(const vs_recorded_settings *settings, uint64_t size)
{
    unsigned log2 = vs_floor_log2(size | 1);
    uint64_t divisions =
        settings->divisions[vs_min(vs_subtract_saturating(log2, 20), VS_DIVISION_SLOTS - 1)];
    bool divided = divisions > 1 && size / ALIGNMENT > divisions;
    return vs_round_up(size, divided ? (UINT64_C(1) << log2) / divisions : ALIGNMENT);
}

uint64_t vs_recorded_segment_size(const vs_recorded_settings *settings, uint64_t rounded)
{
    if (rounded > VS_LARGEST_SMALL && rounded < 10 * VS_MIB)
        return settings->large_segment;
    return vs_round_up(rounded, 2 * VS_MIB);
}

/* What follows a key in the settings string; "" if it is not there. */
static const char *value_in_string(const char *text, const char *key)
{
    for (const char *found = text; (found = strstr(found, key));) {
        found += strlen(key);
        found += strspn(found, " \t");
        if (*found == ':')
            return found + strspn(found, ": \t");
    }
    return "";
}

/* 0 if the key is not there. */
static uint64_t mib_in_string(const char *text, const char *key)
{
    return vs_min(strtoull(value_in_string(text, key), NULL, 10), UINT32_MAX);
}

/* 0 if collection is off. */
static double read_threshold(const vs_snapshot *snapshot, vs_value dict, const char *string)
{
    static const char key[] = "garbage_collection_threshold";
    vs_value value = vs_snapshot_get(snapshot, dict, key);
    double threshold = value.tag == VS_VALUE_REAL ? value.real : 0;
    if (value.tag == VS_VALUE_ABSENT && !vs_scan_real(value_in_string(string, key), &threshold))
        return 0;
    return threshold > 0 && threshold < 1 ? threshold : 0;
}

/* UINT64_MAX if there is none. */
static uint64_t read_max_split(const vs_snapshot *snapshot, vs_value dict, const char *string)
{
    vs_value value = vs_snapshot_get(snapshot, dict, "max_split_size");
    uint64_t size = mib_in_string(string, "max_split_size_mb") * VS_MIB;
    if (value.tag != VS_VALUE_ABSENT && !vs_value_number(value, &size))
        return UINT64_MAX;
    return size >= VS_MIB && size < VS_SIZE_LIMIT ? size : UINT64_MAX;
}

static void read_divisions(const vs_snapshot *snapshot, vs_value table,
                           vs_recorded_settings *settings, vs_buffer *text)
{
    uint64_t *divisions = settings->divisions;
    uint64_t shown = settings->are_named ? 0 : vs_shown_divisions(snapshot, settings);
    bool any = false;
    bool all_equal = true;
    for (unsigned slot = 0; slot < VS_DIVISION_SLOTS; slot++) {
        char key[8];
        (void)snprintf(key, sizeof key, "%u", 1U << slot);
        if (!vs_value_number(vs_snapshot_get(snapshot, table, key), &divisions[slot]) ||
            !vs_is_power_of_two(divisions[slot]))
            divisions[slot] = shown;
        any |= divisions[slot] != 0;
        all_equal &= divisions[slot] == divisions[0];
    }
    if (any && all_equal)
        vs_buffer_printf(text, ",roundup_power2_divisions:%" PRIu64, divisions[0]);
    if (all_equal)
        return;
    vs_buffer_puts(text, ",roundup_power2_divisions:");
    for (unsigned slot = 0; slot < VS_DIVISION_SLOTS; slot++)
        vs_buffer_printf(text, "%c%u:%" PRIu64, slot ? ',' : '[', 1U << slot, divisions[slot]);
    vs_buffer_putc(text, ']');
}

/* The structured values are the state; the string is only the last one that was parsed, but all
 * that a simulated snapshot has. */
static void read_values(const vs_snapshot *snapshot, vs_value dict, const char *string,
                        bool expandable, vs_recorded_settings *settings, vs_buffer *text)
{
    uint64_t large_mib = mib_in_string(string, "large_segment_size_mb");
    uint64_t rounding_mib = mib_in_string(string, "max_non_split_rounding_mb");

    *settings = (vs_recorded_settings){.large_segment = (large_mib ? large_mib : 20) * VS_MIB,
                                       .expandable = expandable,
                                       .has_fraction = strstr(string, "memory_fraction") != NULL,
                                       .are_named = dict.tag == VS_VALUE_DICT};
    if (expandable)
        vs_buffer_puts(text, ",expandable_segments:True");
    settings->collection_threshold = read_threshold(snapshot, dict, string);
    if (settings->collection_threshold > 0)
        vs_buffer_printf(text, ",garbage_collection_threshold:%s",
                         vs_real_literal(settings->collection_threshold).text);
    if (large_mib)
        vs_buffer_printf(text, ",large_segment_size_mb:%" PRIu64, large_mib);
    if (rounding_mib)
        vs_buffer_printf(text, ",max_non_split_rounding_mb:%" PRIu64, rounding_mib);
    settings->max_split = read_max_split(snapshot, dict, string);
    if (settings->max_split != UINT64_MAX)
        vs_buffer_printf(text, ",max_split_size_mb:%" PRIu64, settings->max_split / VS_MIB);
    read_divisions(snapshot, vs_snapshot_get(snapshot, dict, "roundup_power2_divisions"), settings,
                   text);
}

/* The rest of the string */

static bool is_one_of(const char *item, const char *const *keys)
{
    for (; *keys; keys++) {
        if (vs_starts_with(item, *keys) && item[strlen(*keys)] == ':')
            return true;
    }
    return false;
}

/* Copies the item at the start of `*string` without its spaces, and moves past it. */
static void take_item(const char **string, vs_buffer *item)
{
    bool in_list = false;
    for (; **string && (in_list || **string != ','); ++*string) {
        in_list = **string == '[' || (in_list && **string != ']');
        if (!isspace((unsigned char)**string))
            vs_buffer_putc(item, **string);
    }
    *string += **string == ',';
}

/* Adds each item that read_values leaves out to `replayed` or to `other`. A memory fraction is not
 * replayed as such, since the file does not give the size of the card. */
static void sort_items(const char *string, vs_buffer *replayed, vs_buffer *other)
{
    static const char *const have_values[] = {"backend",
                                              "expandable_segments",
                                              "garbage_collection_threshold",
                                              "large_segment_size_mb",
                                              "max_non_split_rounding_mb",
                                              "max_split_size_mb",
                                              "roundup_power2_divisions",
                                              NULL};
    static const char *const are_replayed[] = {"expandable_segments_reserve",
                                               "graph_capture_record_stream_reuse",
                                               "throw_on_cudamalloc_oom", NULL};
    while (*string) {
        vs_buffer item = {0};
        take_item(&string, &item);
        const char *text = vs_buffer_text(&item);
        other->failed |= item.failed;
        if (*text && !is_one_of(text, have_values))
            vs_buffer_printf(is_one_of(text, are_replayed) ? replayed : other, ",%s", text);
        vs_buffer_clear(&item);
    }
}

/* Takes over a list in which each item starts with a comma. */
static vs_status set_list(vs_trace *trace, vs_property property, vs_buffer *list, vs_error *error)
{
    vs_status status = list->failed ? vs_fail_no_memory(error)
                                    : vs_trace_set(trace, property,
                                                   vs_buffer_text(list) + (list->count > 0), error);
    vs_buffer_clear(list);
    return status;
}

/* The key is named after the variable that the build reads. */
static vs_status find_string(vs_snapshot *snapshot, vs_value dict, vs_trace *trace,
                             const char **string)
{
    static const struct {
        const char *key;
        vs_platform platform;
    } keys[] = {{"PYTORCH_CUDA_ALLOC_CONF", VS_PLATFORM_UNKNOWN},
                {"PYTORCH_HIP_ALLOC_CONF", VS_PLATFORM_ROCM},
                {"PYTORCH_NPU_ALLOC_CONF", VS_PLATFORM_ASCEND}};
    *string = "";
    for (size_t i = 0; i < VS_COUNT_OF(keys); i++) {
        vs_value value = vs_snapshot_get(snapshot, dict, keys[i].key);
        if (value.tag != VS_VALUE_STRING)
            continue;
        *string = vs_snapshot_text(snapshot, value, "");
        return vs_trace_set(trace, VS_PROPERTY_PLATFORM, vs_platform_name(keys[i].platform),
                            snapshot->error);
    }
    return VS_OK;
}

/* Releases */

typedef enum place {
    IN_ROOT,
    IN_SEGMENT,
    IN_ENTRY
} place;

/* The release that brought each key, oldest first, and the one before it. */
static const struct {
    place where;
    const char *key;
    const char *since;
    const char *before; /* NULL if the key can be missing in later releases too */
} KEYS_BY_RELEASE[] = {
    {IN_SEGMENT, "stream", "1.13", "1.12"},
    {IN_SEGMENT, "requested_size", "2.0", "1.13"},
    {IN_ROOT, "device_traces", "2.0", NULL},
    {IN_SEGMENT, "is_expandable", "2.1", "2.0"},
    {IN_ENTRY, "time_us", "2.2", "2.1"},
    {IN_ROOT, "allocator_settings", "2.3", "2.2"},
    {IN_ROOT, "external_annotations", "2.5", "2.4"},
    {IN_ENTRY, "compile_context", "2.8", "2.7"},
    {IN_ENTRY, "user_metadata", "2.10", "2.9"},
    {IN_ENTRY, "pool_id", "2.12", "2.11"},
    {IN_ROOT, "host_segments", "2.14", NULL},
};

/* A later key overrules the lack of an earlier one, which a user may have stripped. */
static vs_status bound_release(const vs_snapshot *snapshot, vs_value root, vs_value segments,
                               vs_trace *trace)
{
    const char *oldest = "1.4";
    const char *newest = "";
    vs_value first_segment = vs_snapshot_item(snapshot, segments, 0);
    for (size_t i = 0; i < VS_COUNT_OF(KEYS_BY_RELEASE); i++) {
        place where = KEYS_BY_RELEASE[i].where;
        const char *key = KEYS_BY_RELEASE[i].key;
        vs_value dict = where == IN_ROOT ? root : first_segment;
        bool could_show =
            where == IN_ENTRY ? snapshot->entries.count > 0 : dict.tag == VS_VALUE_DICT;
        bool shows = where == IN_ENTRY
                         ? vs_snapshot_saw(snapshot, key)
                         : vs_snapshot_get(snapshot, dict, key).tag != VS_VALUE_ABSENT;
        if (shows) {
            oldest = KEYS_BY_RELEASE[i].since;
            newest = "";
        } else if (could_show && !*newest && KEYS_BY_RELEASE[i].before) {
            newest = KEYS_BY_RELEASE[i].before;
        }
    }
    VS_TRY(vs_trace_set(trace, VS_PROPERTY_OLDEST_VERSION, oldest, snapshot->error));
    return vs_trace_set(trace, VS_PROPERTY_NEWEST_VERSION, newest, snapshot->error);
}

vs_status vs_read_settings(vs_snapshot *snapshot, vs_value root, vs_value segments,
                           vs_recorded_settings *settings, vs_trace *trace)
{
    vs_value dict = vs_snapshot_get(snapshot, root, "allocator_settings");
    const char *string;
    VS_TRY(find_string(snapshot, dict, trace, &string));
    bool is_on = vs_value_is_true(vs_snapshot_get(snapshot, dict, "expandable_segments"));
    vs_growth growth = vs_shown_growth(snapshot, vs_snapshot_get(snapshot, root, "device_traces"),
                                       segments, is_on);
    if (growth.by_pages && growth.by_segments)
        VS_TRY(vs_trace_add_note(trace, snapshot->error,
                                 "Expandable segments were switched on or off during the run; a "
                                 "replay keeps one setting throughout."));
    bool was_asked_for = vs_starts_with(value_in_string(string, "expandable_segments"), "True");
    if (was_asked_for && growth.by_segments && !growth.by_pages)
        trace->flags |= VS_TRACE_EXPANDABLE_IGNORED;

    vs_buffer replayed = {0};
    vs_buffer other = {0};
    read_values(snapshot, dict, string, growth.mostly_by_pages, settings, &replayed);
    sort_items(string, &replayed, &other);
    vs_status status = set_list(trace, VS_PROPERTY_SETTINGS, &replayed, snapshot->error);
    VS_TRY(set_list(trace, VS_PROPERTY_OTHER_SETTINGS, &other, snapshot->error));
    return status == VS_OK ? bound_release(snapshot, root, segments, trace) : status;
}
