/* A table's column of sizes, which a spreadsheet may have given a unit and separators.
 *
 * "512.000" is 512 in one country and 512,000 in another, so the column decides as a whole: its
 * decimal mark is the one that every cell can be read with.
 */
#ifndef VS_IMPORT_SIZE_COLUMN_H
#define VS_IMPORT_SIZE_COLUMN_H

#include "import/flat_log.h"

/* The size of a record if the decimal mark turns out to be a comma. */
typedef struct vs_other_reading {
    size_t record;
    uint64_t size;
} vs_other_reading;

/* Start with it zeroed; free `other_readings.items` afterwards. */
typedef struct vs_size_column {
    uint64_t unit;            /* in bytes */
    uint64_t ruled_out_at[2]; /* for a point and a comma, the line that rules it out; or 0 */
    bool rounded[2];          /* likewise, whether a cell is less precise than a byte */
    VS_ARRAY(vs_other_reading) other_readings;
    vs_error ambiguity; /* about the first cell that has two readings */
} vs_size_column;

/* Takes the unit from what follows the column's name: "", "(bytes)" or "[MiB]". */
vs_status vs_size_column_set_unit(vs_size_column *column, const char *suffix, vs_error *error);

/* Reads the cell of the record that will have the index `record`. */
vs_status vs_size_column_read(vs_size_column *column, const char *cell, uint64_t line,
                              size_t record, uint64_t *size, vs_error *error);

/* Corrects the records' sizes, or fails if no cell decided. */
vs_status vs_size_column_finish(vs_size_column *column, vs_records *records, vs_trace *trace,
                                vs_error *error);

#endif
