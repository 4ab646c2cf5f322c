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

static size_t separator_length(const char *text, char mark)
{
    if (vs_starts_with(text, "\xe2\x80\x99")) /* a typographic apostrophe */
        return 3;
    return *text == '\'' || *text == (mark == '.' ? ',' : '.') ? 1 : space_length(text);
}

/* The last group has three digits; in India the others have two. */
bool vs_csv_read_number(const char *cell, char mark, vs_csv_number *number)
{
    *number = (vs_csv_number){.step = 1};
    size_t digits = count_digits(cell);
    bool may_group = digits <= 3 && *cell != '0';
    if (digits == 0 || !add_digits(&cell, digits, &number->whole))
        return false;
    for (size_t length; may_group && (length = separator_length(cell, mark));) {
        cell += length;
        digits = count_digits(cell);
        bool is_inner_pair = digits == 2 && separator_length(cell + 2, mark);
        if (!(digits == 3 || is_inner_pair) || !add_digits(&cell, digits, &number->whole))
            return false;
    }
    if (*cell == mark) {
        for (cell++; *cell >= '0' && *cell <= '9'; cell++) {
            number->step /= 10;
            number->fraction += (*cell - '0') * number->step;
        }
    }
    return *cell == '\0';
}
