#include "import/csv.h"

#include "base/arith.h"
#include "base/text.h"

/* The length of the space at `text`: plain, no-break or narrow no-break. 0 if there is none. */
static size_t space_length(const char *text)
{
    static const char *const spaces[] = {" ", "\t", "\xc2\xa0", "\xe2\x80\xaf", "\xa0"};
    for (size_t i = 0; i < VS_COUNT_OF(spaces); i++) {
        if (*text == *spaces[i] && vs_starts_with(text, spaces[i]))
            return strlen(spaces[i]);
    }
    return 0;
}

static char *trim(char *text)
{
    for (size_t length; (length = space_length(text));)
        text += length;
    char *end = text;
    for (char *at = text; *at;) {
        size_t length = space_length(at);
        at += length ? length : 1;
        end = length ? end : at;
    }
    *end = '\0';
    return text;
}

void vs_csv_split(char *line, char delimiter, vs_csv_row *row)
{
    row->count = 0;
    row->unclosed = false;
    for (size_t column = 0, more = true; more && column < VS_CSV_COLUMN_LIMIT; column++) {
        char *cell = line;
        char *out = line;
        for (; *line && (row->unclosed || *line != delimiter); line++) {
            if (*line == '"')
                row->unclosed = !row->unclosed;
            else
                *out++ = *line;
        }
        more = *line++ != '\0';
        *out = '\0';
        /* A spreadsheet marks a cell as text by 'TEXT or ="TEXT". */
        row->cells[column] = trim(cell + (*cell == '\'' || *cell == '='));
        if (*row->cells[column])
            row->count = column + 1;
    }
}

static bool add_digits(const char **text, size_t count, uint64_t *value)
{
    for (; count > 0; count--, ++*text) {
        if (__builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, (uint64_t)(**text - '0'), value))
            return false;
    }
    return true;
}

static size_t count_digits(const char *text)
{
    return strspn(text, "0123456789");
}

bool vs_csv_integer(const char *cell, uint64_t *value)
{
    *value = 0;
    size_t leading = count_digits(cell);
    if (leading == 0 || !add_digits(&cell, leading, value))
        return false;
    for (char separator = *cell; leading <= 3 && *cell && *cell == separator;) {
        size_t length = strchr(",.'", *cell) ? 1 : space_length(cell);
        if (length == 0 || count_digits(cell + length) != 3)
            break;
        cell += length;
        if (!add_digits(&cell, 3, value))
            return false;
    }
    if (*cell == '.' || *cell == ',')
        cell += 1 + strspn(cell + 1, "0");
    return *cell == '\0';
}
