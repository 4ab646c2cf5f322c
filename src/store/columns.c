#include "store/columns.h"

#include <inttypes.h>
#include <jansson.h>

#include "base/arith.h"
#include "base/text.h"
#include "device/profile.h"
#include "model/run.h"

typedef enum column_type {
    TEXT, /* char * */
    HASH, /* char[VS_HASH_TEXT] */
    INT,
    UINT64,
    BOOL,
    FIDELITY,
    NOTES, /* a JSON list of strings */
    EDITS, /* likewise */
    COVERAGE,
    PROFILE_NAME,
    PROFILE, /* as a profile file has it; "" if it is unknown */
    DIGEST
} column_type;

typedef struct column {
    const char *name;
    column_type type;
    size_t offset;
} column;

#define AT(field) offsetof(vs_run, field)

/* The metrics follow these. */
static const column COLUMNS[] = {
    {"label", TEXT, AT(label)},
    {"workload", TEXT, AT(workload)},
    {"trace_hash", HASH, AT(spec.trace_hash)},
    {"gpu", INT, AT(spec.gpu)},
    {"policy", TEXT, AT(policy)},
    {"binary_hash", HASH, AT(spec.binary_hash)},
    {"device", TEXT, AT(spec.device)},
    {"capacity", UINT64, AT(spec.capacity)},
    {"memory_limit", UINT64, AT(spec.limit)},
    {"total_memory", UINT64, AT(spec.total_memory)},
    {"model_version", INT, AT(spec.model_version)},
    {"created", TEXT, AT(created)},
    {"trace", TEXT, AT(trace)},
    {"allocator", TEXT, AT(spec.allocator)},
    {"fidelity", FIDELITY, AT(fidelity)},
    {"notes", NOTES, AT(notes)},
    {"digest", DIGEST, AT(digest)},
    {"failed", BOOL, AT(oom)},
    {"oom_event", UINT64, AT(oom_event)},
    {"oom_size", UINT64, AT(oom_size)},
    {"events", UINT64, AT(events)},
    {"peak_event", UINT64, AT(peak_event)},
    {"allocations", UINT64, AT(match.allocations)},
    {"matched", UINT64, AT(match.matched)},
    {"descending_peak", UINT64, AT(orders[VS_ORDER_DESCENDING].peak_reserved)},
    {"descending_failed", BOOL, AT(orders[VS_ORDER_DESCENDING].oom)},
    {"ascending_peak", UINT64, AT(orders[VS_ORDER_ASCENDING].peak_reserved)},
    {"ascending_failed", BOOL, AT(orders[VS_ORDER_ASCENDING].oom)},
    {"profile", PROFILE_NAME, AT(spec.profile.gpu)},
    {"profile_json", PROFILE, AT(spec.profile)},
    {"what_if", EDITS, AT(spec.edits)},
    {"coverage", COVERAGE, AT(coverage)},
    {"recorded_start", BOOL, AT(spec.recorded_start)},
    {"limit_inferred", BOOL, AT(spec.limit_inferred)},
    {"margin", UINT64, AT(margin)},
};

/* False past the last. */
static bool column_at(size_t index, column *found)
{
    if (index < VS_COUNT_OF(COLUMNS)) {
        *found = COLUMNS[index];
        return true;
    }
    const vs_metric_field *metric = vs_metric_field_at(index - VS_COUNT_OF(COLUMNS));
    if (metric)
        *found = (column){metric->name, UINT64, AT(metrics) + metric->offset};
    return metric != NULL;
}

size_t vs_columns_list(vs_buffer *sql)
{
    size_t count = 0;
    for (column next; column_at(count, &next); count++)
        vs_buffer_printf(sql, "%s%s", count ? ", " : "", next.name);
    return count;
}

/* Writing */

static char *notes_as_json(const vs_run *run)
{
    json_t *list = json_array();
    bool complete = list != NULL;
    for (size_t i = 0; complete && i < run->note_count; i++) {
        char *valid = vs_valid_utf8(run->notes[i]);
        complete = valid && json_array_append_new(list, json_string(valid)) == 0;
        free(valid);
    }
    char *text = complete ? json_dumps(list, JSON_COMPACT) : NULL;
    json_decref(list);
    return text;
}

static char *edits_as_json(unsigned edits)
{
    vs_buffer text = {0};
    vs_edit_word word;
    vs_buffer_printf(&text, "[");
    for (size_t i = 0; vs_edit_word_at(edits, i, &word); i++)
        vs_buffer_printf(&text, "%s\"%s\"", i ? "," : "", word.text);
    vs_buffer_printf(&text, "]");
    return vs_buffer_take(&text);
}

static int bind_owned(sqlite3_stmt *statement, int parameter, char *text)
{
    return text ? sqlite3_bind_text(statement, parameter, text, -1, free) : SQLITE_NOMEM;
}

static int bind_column(sqlite3_stmt *statement, int parameter, column bound, const vs_run *run)
{
    const void *field = (const char *)run + bound.offset;
    switch (bound.type) {
    case TEXT:
        return bind_owned(statement, parameter, vs_valid_utf8(*(char *const *)field));
    case HASH:
    case PROFILE_NAME:
        return sqlite3_bind_text(statement, parameter, field, -1, SQLITE_STATIC);
    case INT:
        return sqlite3_bind_int(statement, parameter, *(const int *)field);
    case UINT64:
        return sqlite3_bind_int64(statement, parameter,
                                  (int64_t)vs_min(*(const uint64_t *)field, INT64_MAX));
    case BOOL:
        return sqlite3_bind_int(statement, parameter, *(const bool *)field);
    case FIDELITY:
        return sqlite3_bind_text(statement, parameter, vs_fidelity_name(run->fidelity), -1,
                                 SQLITE_STATIC);
    case NOTES:
        return bind_owned(statement, parameter, notes_as_json(run));
    case EDITS:
        return bind_owned(statement, parameter, edits_as_json(run->spec.edits));
    case COVERAGE:
        return bind_owned(statement, parameter, vs_flags_json(run->coverage, vs_coverage_name));
    case PROFILE:
        return bind_owned(statement, parameter,
                          vs_profile_is_known(field) ? vs_profile_text(field) : strdup(""));
    case DIGEST:
        break;
    }
    return bind_owned(statement, parameter, vs_format("%016" PRIx64, run->digest));
}

int vs_columns_bind(sqlite3_stmt *statement, const vs_run *run)
{
    int code = SQLITE_OK;
    column next;
    for (size_t i = 0; code == SQLITE_OK && column_at(i, &next); i++)
        code = bind_column(statement, (int)i + 1, next, run);
    return code;
}

/* Reading */

static bool read_notes(const char *text, vs_run *run)
{
    json_t *list = json_loads(text, 0, NULL);
    bool complete = list != NULL || *text != '[';
    for (size_t i = 0; complete && i < json_array_size(list); i++) {
        const char *note = json_string_value(json_array_get(list, i));
        complete = !note || vs_run_add_note(run, "%s", note);
    }
    json_decref(list);
    return complete;
}

static vs_fidelity fidelity_named(const char *name)
{
    for (vs_fidelity fidelity = 0; vs_fidelity_name(fidelity); fidelity++) {
        if (vs_equal(vs_fidelity_name(fidelity), name))
            return fidelity;
    }
    return VS_FIDELITY_ESTIMATE;
}

static unsigned coverage_named(const char *list)
{
    unsigned flags = 0;
    for (unsigned flag = 1; vs_coverage_name(flag); flag <<= 1)
        flags |= strstr(list, vs_coverage_name(flag)) ? flag : 0;
    return flags;
}

static bool read_edits(const char *text, unsigned *edits)
{
    json_t *list = json_loads(text, 0, NULL);
    bool complete = list != NULL || *text != '[';
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *word = json_string_value(json_array_get(list, i));
        vs_error unknown;
        if (word)
            (void)vs_edit_parse(word, edits, &unknown);
    }
    json_decref(list);
    return complete;
}

static bool read_text(const char *text, column read, vs_run *run)
{
    void *field = (char *)run + read.offset;
    if (read.type == TEXT)
        return (*(char **)field = strdup(text)) != NULL;
    if (read.type == HASH)
        vs_copy_text(field, VS_HASH_TEXT, text);
    if (read.type == FIDELITY)
        run->fidelity = fidelity_named(text);
    if (read.type == EDITS)
        return read_edits(text, field);
    if (read.type == COVERAGE)
        run->coverage = coverage_named(text);
    vs_error unreadable;
    if (read.type == PROFILE && *text && vs_profile_parse(text, field, &unreadable) != VS_OK)
        run->spec.profile = (vs_profile){0};
    if (read.type == DIGEST)
        run->digest = strtoull(text, NULL, 16);
    return read.type != NOTES || read_notes(text, run);
}

static bool read_column(sqlite3_stmt *row, int index, column read, vs_run *run)
{
    void *field = (char *)run + read.offset;
    if (read.type == INT) {
        *(int *)field = sqlite3_column_int(row, index);
    } else if (read.type == UINT64) {
        *(uint64_t *)field = (uint64_t)sqlite3_column_int64(row, index) & INT64_MAX;
    } else if (read.type == BOOL) {
        *(bool *)field = sqlite3_column_int(row, index) != 0;
    } else {
        const char *text = (const char *)sqlite3_column_text(row, index);
        return text && read_text(text, read, run);
    }
    return true;
}

bool vs_columns_read(sqlite3_stmt *row, vs_run *run)
{
    run->id = sqlite3_column_int64(row, 0);
    column next;
    for (size_t i = 0; column_at(i, &next); i++) {
        if (!read_column(row, (int)i + 1, next, run))
            return false;
    }
    run->orders[VS_ORDER_MODEL] = (vs_order_outcome){run->metrics.peak_reserved, run->oom};
    return true;
}
