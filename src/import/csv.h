/* The cells of one line of a table, as a program or a spreadsheet writes them. */
#ifndef VS_IMPORT_CSV_H
#define VS_IMPORT_CSV_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Cells beyond this many are ignored. */
#define VS_CSV_COLUMN_LIMIT 64

typedef struct vs_csv_row {
    const char *cells[VS_CSV_COLUMN_LIMIT]; /* without quotes and outer spaces */
    size_t count;                           /* up to the last that is not empty */
    bool unclosed;                          /* the line ended inside quotes */
} vs_csv_row;

/* Splits `line` in place. */
void vs_csv_split(char *line, char delimiter, vs_csv_row *row);

/* "" if the row has no such cell. */
static inline const char *vs_csv_cell(const vs_csv_row *row, size_t column)
{
    return column < row->count ? row->cells[column] : "";
}

#define VS_CSV_ROUNDED \
    "was rounded by a spreadsheet; use the log as RMM wrote it, or format that column as text"

typedef struct vs_csv_number {
    uint64_t whole;
    double fraction;
    double step; /* of its last digit */
} vs_csv_number;

/* Reads a number whose decimal mark is `mark`, '.' or ','. Its digits may be grouped by the other
 * of the two, by spaces or by apostrophes. */
bool vs_csv_read_number(const char *cell, char mark, vs_csv_number *number);

#endif
