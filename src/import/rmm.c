/* The CSV log of RMM's logging_resource_adaptor: Thread,Time,Action,Pointer,Size,Stream. */
#include <inttypes.h>
#include <strings.h>

#include "base/arith.h"
#include "base/number.h"
#include "base/text.h"
#include "import/csv.h"
#include "import/flat_log.h"
#include "import/format.h"
#include "import/size_column.h"
#include "trace/lines.h"

#define DELIMITERS ",;\t|"

#define SECOND UINT64_C(1000000000)
#define DAY (86400 * SECOND)

/* cudaStreamLegacy, which RMM takes for the same stream as 0. */
#define LEGACY_STREAM 1

/* cudaStreamPerThread: one handle, but another stream in each thread. */
#define PER_THREAD_STREAM 2

/* A log needs the first three. */
enum {
    ACTION,
    POINTER,
    SIZE,
    STREAM,
    TIME,
    THREAD,
    COLUMN_COUNT
};
static const char *const column_names[COLUMN_COUNT] = {"Action", "Pointer", "Size",
                                                       "Stream", "Time",    "Thread"};

typedef struct header {
    char delimiter;
    size_t columns[COLUMN_COUNT]; /* VS_CSV_COLUMN_LIMIT if absent */
    size_t width;
} header;

typedef struct rmm_log {
    vs_trace *trace;
    vs_error *error;
    vs_lines lines;
    header header; /* zeroed until it is found */
    vs_csv_row row;
    vs_size_column sizes;
    vs_records records;
    bool untimed;
    uint64_t midnights;
} rmm_log;

#define bad_row(log, ...) vs_fail((log)->error, VS_BAD_INPUT, __VA_ARGS__)

/* The header */

/* "Size (bytes)" is the column Size too. */
static bool names_column(const char *cell, const char *name)
{
    size_t length = strlen(name);
    return strncasecmp(cell, name, length) == 0 &&
           strchr("([", cell[length + strspn(cell + length, " ")]);
}

static bool match_header(const vs_csv_row *row, header *found)
{
    found->width = row->count;
    for (size_t column = 0; column < COLUMN_COUNT; column++) {
        found->columns[column] = VS_CSV_COLUMN_LIMIT;
        for (size_t i = row->count; i-- > 0;) {
            if (names_column(row->cells[i], column_names[column]))
                found->columns[column] = i;
        }
        if (column <= SIZE && found->columns[column] == VS_CSV_COLUMN_LIMIT)
            return false;
    }
    return true;
}

/* The delimiter is the one next to "Action". Splits `line` in place. */
static bool parse_header(char *line, vs_csv_row *row, header *found)
{
    const char *action = strcasestr(line, column_names[ACTION]);
    if (!action)
        return false;
    const char *next = strpbrk(action, DELIMITERS);
    next = next ? next : strpbrk(line, DELIMITERS);
    if (!next)
        return false;
    char delimiter = *next;
    vs_csv_split(line, delimiter, row);
    if (!match_header(row, found))
        return false;
    found->delimiter = delimiter;
    return true;
}

static bool recognizes_rmm(const uint8_t *head, size_t size)
{
    enum {
        LINES_SEARCHED = 100
    }; /* a title, or a program's own output, may come first */
    size_t start = 0;
    for (size_t end = 0, lines = 0; end <= size && lines < LINES_SEARCHED; end++) {
        if (end < size && head[end] != '\n' && head[end] != '\r')
            continue;
        char line[1024];
        vs_csv_row row;
        header found;
        (void)snprintf(line, sizeof line, "%.*s", (int)(end - start), (const char *)head + start);
        if (parse_header(line, &row, &found))
            return true;
        lines += end > start;
        start = end + 1;
    }
    return false;
}

/* Cells */

static const char *cell(const rmm_log *log, size_t column)
{
    return vs_csv_cell(&log->row, log->header.columns[column]);
}

static vs_status refuse_cell(const rmm_log *log, size_t column, const char *wanted)
{
    const char *text = cell(log, column);
    if (*text == '\0')
        return bad_row(log, "the %s is missing", column_names[column]);
    if (strcasestr(text, "e+"))
        return bad_row(log, "the %s '%.40s' " VS_CSV_ROUNDED, column_names[column], text);
    return bad_row(log, "the %s '%.40s' is not %s", column_names[column], text, wanted);
}

static vs_status read_hexadecimal(const rmm_log *log, size_t column, uint64_t *value)
{
    const char *text = cell(log, column);
    *value = 0;
    if (strcasecmp(text, "(nil)") == 0 || (*text == '0' && text[strspn(text, "0.,")] == '\0'))
        return VS_OK;
    text += strncasecmp(text, "0x", 2) == 0 ? 2 : 0;
    size_t digits = strspn(text, "0123456789abcdefABCDEF");
    if (digits == 0 || digits > 16 || text[digits] != '\0')
        return refuse_cell(log, column, "hexadecimal");
    *value = strtoull(text, NULL, 16);
    return VS_OK;
}

static vs_status read_action(const rmm_log *log, uint8_t *kind)
{
    const char *action = cell(log, ACTION);
    if (strcasecmp(action, "allocate") == 0)
        *kind = VS_EVENT_ALLOCATE;
    else if (strcasecmp(action, "free") == 0)
        *kind = VS_EVENT_FREE;
    else if (strcasecmp(action, "allocate failure") == 0)
        *kind = VS_EVENT_FAILED;
    else
        return refuse_cell(log, ACTION, "allocate, free or allocate failure");
    return VS_OK;
}

static vs_status read_stream(const rmm_log *log, uint64_t *stream)
{
    if (log->header.columns[STREAM] == VS_CSV_COLUMN_LIMIT)
        return VS_OK;
    VS_TRY(read_hexadecimal(log, STREAM, stream));
    vs_csv_number thread;
    if (*stream == LEGACY_STREAM)
        *stream = 0;
    else if (*stream == PER_THREAD_STREAM &&
             ((vs_csv_read_number(cell(log, THREAD), '.', &thread) && thread.fraction == 0) ||
              vs_csv_read_number(cell(log, THREAD), ',', &thread)))
        *stream |= thread.whole << 8;
    return VS_OK;
}

/* HH:MM:SS.ffffff; early releases put a colon before the fraction. */
static bool parse_time_of_day(const char *text, uint64_t *nanoseconds)
{
    uint64_t seconds = 0;
    for (int field = 0; field < 3; field++) {
        size_t digits = strspn(text, "0123456789");
        if (digits == 0 || digits > 2 || (field < 2 && text[digits] != ':'))
            return false;
        seconds = seconds * 60 + strtoull(text, NULL, 10);
        text += digits + (text[digits] != '\0');
    }
    *nanoseconds = seconds * SECOND;
    for (uint64_t unit = SECOND / 10; *text >= '0' && *text <= '9'; unit /= 10)
        *nanoseconds += unit * (uint64_t)(*text++ - '0');
    return *text == '\0';
}

/* The order of the rows is the truth; times only label them, and never run backwards. */
static void read_time(rmm_log *log, uint64_t *time)
{
    if (!parse_time_of_day(cell(log, TIME), time)) {
        log->untimed = true;
        return;
    }
    uint64_t previous = log->records.count ? VS_LAST(&log->records).time : 0;
    log->midnights += *time + log->midnights * DAY + DAY / 2 < previous;
    *time = vs_max(previous, *time + log->midnights * DAY);
}

/* Rows */

static vs_status read_record(rmm_log *log)
{
    vs_record record = {0};
    if (log->row.unclosed)
        return bad_row(log, "a closing quote is missing");
    VS_TRY(read_action(log, &record.kind));
    if (record.kind != VS_EVENT_FAILED)
        VS_TRY(read_hexadecimal(log, POINTER, &record.address));
    VS_TRY(read_stream(log, &record.stream));
    if (log->row.count > log->header.width)
        return bad_row(log, "the row has more cells than the header");
    if (record.kind != VS_EVENT_FAILED && record.address == 0)
        return VS_OK;
    VS_TRY(vs_size_column_read(&log->sizes, cell(log, SIZE), log->lines.number, log->records.count,
                               &record.size, log->error));
    read_time(log, &record.time);
    return vs_records_add(&log->records, record, 0, log->error);
}

static vs_status read_unit(rmm_log *log)
{
    const char *heading = cell(log, SIZE);
    if (!names_column(heading, column_names[SIZE]))
        return bad_row(log, "this header has other columns than the first");
    return vs_size_column_set_unit(&log->sizes, heading + strlen(column_names[SIZE]), log->error);
}

static bool is_blank(const char *text)
{
    return text[strspn(text, "-")] == '\0';
}

/* Some tables give their units in a row under the header. */
static bool is_row_of_units(const rmm_log *log)
{
    return log->records.count == 0 && is_blank(cell(log, ACTION)) && is_blank(cell(log, POINTER)) &&
           !strpbrk(cell(log, SIZE), "0123456789");
}

static vs_status read_line(rmm_log *log)
{
    vs_buffer *line = &log->lines.text;
    if (line->count == 0)
        return VS_OK;
    if (log->header.delimiter != '\0')
        vs_csv_split(line->items, log->header.delimiter, &log->row);
    else if (!parse_header(line->items, &log->row, &log->header))
        return VS_OK;
    /* Logs that were joined have a header each. */
    if (names_column(cell(log, ACTION), column_names[ACTION]))
        return read_unit(log);
    if (is_row_of_units(log))
        return is_blank(cell(log, SIZE))
                   ? VS_OK
                   : vs_size_column_set_unit(&log->sizes, cell(log, SIZE), log->error);
    const char *first = vs_csv_cell(&log->row, 0);
    bool is_comment =
        (*first == '#' || vs_starts_with(first, "```")) && log->row.count < log->header.width;
    if (log->row.count == 0 || is_comment)
        return VS_OK;

    /* RMM buffers its log, so a program that was killed leaves part of a row. */
    vs_status status = read_record(log);
    if (status == VS_BAD_INPUT && !log->lines.terminated && log->row.count < log->header.width)
        return vs_trace_add_note(log->trace, log->error,
                                 "The last row is cut off and was left out; the recorded program "
                                 "may have been killed.");
    return status;
}

/* cudaMalloc starts every large block on a page. A pool packs blocks to 256 bytes, so it does that
 * only by luck, unless their sizes are whole pages. */
static bool shows_no_pool(const vs_records *records)
{
    enum {
        MALLOC_ALIGNMENT = 512,
        PAGE = 2 * VS_MIB,
        ENOUGH_ADDRESSES = 4
    };
    uint64_t addresses[ENOUGH_ADDRESSES];
    size_t count = 0;
    VS_EACH (record, records) {
        if (record->address % (record->size < PAGE ? MALLOC_ALIGNMENT : PAGE) != 0)
            return false;
        bool is_new = record->address != 0 && record->size > PAGE && record->size % PAGE != 0;
        for (size_t i = 0; i < count; i++)
            is_new &= addresses[i] != record->address;
        if (is_new && count < ENOUGH_ADDRESSES)
            addresses[count++] = record->address;
    }
    return count == ENOUGH_ADDRESSES;
}

static vs_status name_allocator(rmm_log *log)
{
    if (shows_no_pool(&log->records))
        return vs_trace_set(log->trace, VS_PROPERTY_ALLOCATOR, "cuda-malloc", log->error);
    VS_TRY(vs_trace_set(log->trace, VS_PROPERTY_ALLOCATOR, "rmm-pool", log->error));
    return vs_trace_add_note(log->trace, log->error,
                             "An RMM log does not name its memory resource. Name it with -p: "
                             "cuda-malloc for RMM's default, rmm-pool,preallocate:True for "
                             "pool_allocator=True, or rmm-pool,initial_size:SIZE.");
}

static vs_status read_log(rmm_log *log)
{
    for (bool found = true; found;) {
        VS_TRY(vs_lines_next(&log->lines, &found));
        vs_status status = read_line(log);
        if (status != VS_OK) {
            vs_error_prefix(log->error, "line %" PRIu64 ": ", log->lines.number);
            return status;
        }
    }
    if (log->records.count == 0)
        return bad_row(log, "it is an RMM log with no allocations; the program may have ended "
                            "before the log was flushed");
    vs_gpu *gpu;
    VS_TRY(vs_trace_set(log->trace, VS_PROPERTY_FORMAT, "rmm-log", log->error));
    VS_TRY(vs_size_column_finish(&log->sizes, &log->records, log->trace, log->error));
    VS_TRY(name_allocator(log));
    return vs_flat_log_convert(log->trace, vs_records_of_gpu(&log->records, 0), !log->untimed, &gpu,
                               log->error);
}

static vs_status read_rmm(vs_reader **reader, vs_trace *trace)
{
    rmm_log log = {.trace = trace, .error = (*reader)->error, .lines = {.reader = *reader}};
    vs_status status = read_log(&log);
    vs_buffer_clear(&log.lines.text);
    free(log.sizes.other_readings.items);
    free(log.records.items);
    return status;
}

const vs_file_format vs_rmm_format = {recognizes_rmm, read_rmm};
