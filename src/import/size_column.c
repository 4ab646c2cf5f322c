#include "import/size_column.h"

#include <inttypes.h>
#include <math.h>
#include <strings.h>

#include "base/arith.h"
#include "base/number.h"
#include "base/text.h"
#include "import/csv.h"

enum {
    POINT,
    COMMA
};

#define UNREADABLE UINT64_MAX

vs_status vs_size_column_set_unit(vs_size_column *column, const char *suffix, vs_error *error)
{
    const char *name = suffix + strspn(suffix, " ([");
    name += strncasecmp(name, "in ", 3) == 0 ? 3 : 0;
    char one[16];
    (void)snprintf(one, sizeof one, "1 %.*s", (int)strcspn(name, ")]"), name);
    column->unit = 1;
    if (*name == '\0' || strncasecmp(name, "byte", 4) == 0 ||
        vs_parse_size(one, &column->unit, error) == VS_OK)
        return VS_OK;
    return vs_fail(error, VS_BAD_INPUT,
                   "the Size has the unknown unit '%s'; use bytes, or one such as MiB", one + 2);
}

/* In bytes, or UNREADABLE. */
static uint64_t read_with(vs_size_column *column, const char *cell, int mark)
{
    vs_csv_number number;
    if (!vs_csv_read_number(cell, mark == POINT ? '.' : ',', &number) ||
        number.whole >= VS_SIZE_LIMIT / column->unit - 1 ||
        (column->unit == 1 && number.fraction > 0))
        return UNREADABLE;
    double part = number.fraction * (double)column->unit;
    column->rounded[mark] |=
        fabs(part - round(part)) > 1e-3 && number.step * (double)column->unit > 1;
    return number.whole * column->unit + (uint64_t)round(part);
}

static vs_status refuse(const char *cell, vs_error *error)
{
    if (*cell == '\0')
        return vs_fail(error, VS_BAD_INPUT, "the Size is missing");
    return vs_fail(error, VS_BAD_INPUT, "the Size '%.40s' %s", cell,
                   strcasestr(cell, "e+") ? VS_CSV_ROUNDED : "is not a whole number of bytes");
}

vs_status vs_size_column_read(vs_size_column *column, const char *cell, uint64_t line,
                              size_t record, uint64_t *size, vs_error *error)
{
    uint64_t sizes[] = {read_with(column, cell, POINT), read_with(column, cell, COMMA)};
    if (sizes[POINT] == UNREADABLE && sizes[COMMA] == UNREADABLE)
        return refuse(cell, error);
    int mark = sizes[POINT] == UNREADABLE ? COMMA : POINT;
    *size = sizes[mark];
    if (*size == 0 && column->unit > 1)
        return vs_fail(error, VS_BAD_INPUT, "the Size '%.40s' " VS_CSV_ROUNDED, cell);
    if (sizes[!mark] == UNREADABLE) {
        if (column->ruled_out_at[mark])
            return vs_fail(error, VS_BAD_INPUT,
                           "the Size '%.40s' has other separators than that of line %" PRIu64
                           "; save the column without separators",
                           cell, column->ruled_out_at[mark]);
        column->ruled_out_at[!mark] = line;
    } else if (sizes[COMMA] != *size) {
        if (column->other_readings.count == 0)
            vs_error_set(&column->ambiguity, VS_BAD_INPUT,
                         "line %" PRIu64 ": the Size '%.40s' can be %" PRIu64 " or %" PRIu64
                         "%s; save the column without separators",
                         line, cell, vs_min(*size, sizes[COMMA]), vs_max(*size, sizes[COMMA]),
                         column->unit > 1 ? " bytes" : "");
        if (!VS_PUSH(&column->other_readings, ((vs_other_reading){record, sizes[COMMA]})))
            return vs_fail_no_memory(error);
    }
    return VS_OK;
}

vs_status vs_size_column_finish(vs_size_column *column, vs_records *records, vs_trace *trace,
                                vs_error *error)
{
    int mark = column->ruled_out_at[POINT] ? COMMA : POINT;
    if (column->other_readings.count > 0 && !column->ruled_out_at[!mark]) {
        *error = column->ambiguity;
        return VS_BAD_INPUT;
    }
    for (size_t i = 0; mark == COMMA && i < column->other_readings.count; i++) {
        const vs_other_reading *reading = &column->other_readings.items[i];
        records->items[reading->record].size = reading->size;
    }
    if (!column->rounded[mark])
        return VS_OK;
    trace->flags |= VS_TRACE_LOSSY;
    return vs_trace_add_note(trace, error, "The sizes were rounded when the log was saved.");
}
