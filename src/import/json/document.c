/* A JSON file: a snapshot or a profiler trace. Keys come in any order, so which of the two it is
 * may show only at the end. */
#include "base/arith.h"
#include "base/text.h"
#include "import/format.h"
#include "import/json/splitter.h"
#include "import/json/values.h"
#include "import/profiler/profiler.h"

#define MEMBER_LIMIT 10000

typedef struct document {
    vs_reader *reader;
    vs_snapshot snapshot;
    vs_json_values values;
    vs_value_array members; /* keys and values in turn */
    vs_value root;
    vs_profiler profiler;
    bool is_profile;
} document;

static vs_status read_snapshot_member(document *doc, const char *key)
{
    vs_value name;
    vs_value value;
    doc->values.lenient = !vs_equal(key, "segments") && !vs_equal(key, "device_traces") &&
                          !vs_equal(key, "allocator_settings");
    VS_TRY(vs_snapshot_string(&doc->snapshot, key, strlen(key), &name));
    VS_TRY(vs_json_read_value(&doc->values, &value));
    if (!VS_PUSH(&doc->members, name) || !VS_PUSH(&doc->members, value))
        return vs_fail_no_memory(doc->reader->error);
    return VS_OK;
}

static vs_status read_member(document *doc, const char *key)
{
    if (vs_equal(key, "traceEvents")) {
        doc->is_profile = true;
        return vs_profiler_read_events(&doc->profiler, doc->reader);
    }
    if (vs_equal(key, "deviceProperties"))
        return vs_profiler_read_devices(&doc->profiler, doc->reader);
    return doc->is_profile ? vs_json_skip(doc->reader) : read_snapshot_member(doc, key);
}

static vs_status read_object(document *doc)
{
    for (size_t index = 0;; index++) {
        char key[VS_JSON_KEY_SIZE];
        bool found;
        VS_TRY(vs_json_next_key(doc->reader, index, key, &found));
        if (!found)
            break;
        if (index >= MEMBER_LIMIT)
            return vs_reader_fail(doc->reader,
                                  "its outermost object has more than the limit of %d keys",
                                  MEMBER_LIMIT);
        VS_TRY(read_member(doc, key));
    }
    doc->root = (vs_value){.tag = VS_VALUE_EMPTY_DICT};
    if (doc->members.count == 0 || doc->is_profile)
        return VS_OK;
    return vs_snapshot_set_items(&doc->snapshot, &doc->root, doc->members.items,
                                 doc->members.count);
}

/* A bare list holds segments, or the events of a Chrome trace, each of which has a phase. */
static vs_status read_list(document *doc)
{
    vs_reader *reader = doc->reader;
    (void)vs_reader_need(reader, VS_HEAD_SIZE);
    size_t size = vs_min(vs_reader_available(reader), VS_HEAD_SIZE);
    doc->is_profile = vs_head_contains(reader->next, size, "\"ph\"") &&
                      !vs_head_contains(reader->next, size, "\"total_size\"");
    return doc->is_profile ? vs_profiler_read_events(&doc->profiler, reader)
                           : vs_json_read_value(&doc->values, &doc->root);
}

static vs_status read_document(document *doc, vs_trace *trace)
{
    VS_TRY(vs_snapshot_init(&doc->snapshot, doc->reader->error));
    VS_TRY(vs_json_peek(doc->reader) == '[' ? read_list(doc) : read_object(doc));
    if (vs_json_peek(doc->reader) >= 0)
        return vs_reader_fail(doc->reader,
                              "more follows the end of the JSON document; if several were joined "
                              "or written one to a line, give each a file of its own");
    VS_TRY(doc->reader->status);
    return doc->is_profile ? vs_profiler_convert(&doc->profiler)
                           : vs_snapshot_convert(&doc->snapshot, doc->root, trace);
}

static vs_status read_json(vs_reader **reader, vs_trace *trace)
{
    document doc = {.reader = *reader, .profiler = {.trace = trace, .error = (*reader)->error}};
    doc.values = (vs_json_values){.reader = *reader, .snapshot = &doc.snapshot};
    vs_status status = read_document(&doc, trace);
    vs_profiler_clear(&doc.profiler);
    vs_json_values_clear(&doc.values);
    vs_snapshot_clear(&doc.snapshot);
    free(doc.members.items);
    return status;
}

/* A log line such as "[12:00:01] started" also starts with a bracket. */
static bool recognizes_json(const uint8_t *head, size_t size)
{
    size_t first = vs_head_skip_space(head, size, 0);
    if (first == size || (head[first] != '{' && head[first] != '['))
        return false;
    size_t second = vs_head_skip_space(head, size, first + 1);
    return head[first] == '{' || second == size || strchr("{[]", head[second]);
}

const vs_file_format vs_json_format = {recognizes_json, read_json};
