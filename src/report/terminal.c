/* Documents as aligned plain text. */
#include <utf8proc.h>

#include "base/arith.h"
#include "base/text.h"
#include "report/document.h"

#define BOLD "\x1b[1m"
#define PLAIN "\x1b[0m"

enum {
    MOST_COLUMNS = 64,
    COLUMN_GAP = 2
};

/* Of printable text. */
static size_t display_width(const char *text, size_t size)
{
    size_t width = 0;
    for (size_t at = 0; at < size;) {
        uint32_t character;
        at += vs_max(vs_utf8_decode(text + at, size - at, &character), 1);
        width += (size_t)utf8proc_charwidth((utf8proc_int32_t)character);
    }
    return width;
}

typedef struct printer {
    const vs_document *document;
    vs_style style;
    vs_buffer *out;
    vs_buffer printable;
} printer;

/* Valid until the next call. */
static const char *printable_text(printer *printing, size_t index, size_t *width)
{
    vs_buffer_rewind(&printing->printable);
    vs_append_printable(&printing->printable, printing->document->texts.items[index]);
    const char *text = vs_buffer_text(&printing->printable);
    *width = display_width(text, printing->printable.count);
    return text;
}

static void emphasize(printer *printing, bool on)
{
    if (printing->style.color)
        vs_buffer_puts(printing->out, on ? BOLD : PLAIN);
}

/* A unit stays on the line of its number. */
static size_t word_length(const char *text)
{
    size_t length = strcspn(text, " ");
    const char *next = text + length;
    bool has_unit = vs_starts_with(next, " MiB") || vs_starts_with(next, " KiB");
    return has_unit ? length + 1 + strcspn(next + 1, " ") : length;
}

static void print_wrapped(printer *printing, const char *text, size_t indent)
{
    size_t column = indent;
    for (bool first = true; *text; first = false) {
        size_t length = word_length(text);
        size_t width = display_width(text, length);
        if (!first && column + 1 + width > printing->style.width) {
            vs_buffer_putc(printing->out, '\n');
            vs_buffer_repeat(printing->out, ' ', indent);
            column = indent;
        } else if (!first) {
            vs_buffer_putc(printing->out, ' ');
            column++;
        }
        vs_buffer_append(printing->out, text, length);
        column += width;
        text += length + (text[length] == ' ');
    }
}

static void print_prose(printer *printing, const vs_part *part)
{
    size_t width;
    const char *text = printable_text(printing, part->first_text, &width);
    if (part->kind == VS_PART_CODE) {
        vs_buffer_printf(printing->out, "    %s", text);
    } else if (part->kind == VS_PART_BULLET) {
        vs_buffer_puts(printing->out, "- ");
        print_wrapped(printing, text, 2);
    } else if (part->kind == VS_PART_TEXT) {
        print_wrapped(printing, text, 0);
    } else {
        emphasize(printing, true);
        print_wrapped(printing, text, 0);
        emphasize(printing, false);
    }
    vs_buffer_putc(printing->out, '\n');
}

/* Padding is put off until something follows it, so that no line ends in spaces. */
static void print_row(printer *printing, const vs_part *table, size_t first, const size_t *widths)
{
    size_t owed = 0;
    for (size_t column = 0; column < table->columns && first + column < table->text_count;
         column++) {
        size_t width;
        const char *text = printable_text(printing, table->first_text + first + column, &width);
        size_t padding = vs_subtract_saturating(widths[column], width);
        bool right = table->right_aligned >> column & 1;
        owed += right ? padding : 0;
        if (*text) {
            vs_buffer_repeat(printing->out, ' ', owed);
            vs_buffer_puts(printing->out, text);
            owed = 0;
        }
        owed += (right ? 0 : padding) + COLUMN_GAP;
    }
}

static void print_table(printer *printing, const vs_part *table)
{
    size_t widths[MOST_COLUMNS] = {0};
    for (size_t cell = 0; cell < table->text_count; cell++) {
        size_t width;
        printable_text(printing, table->first_text + cell, &width);
        widths[cell % table->columns] = vs_max(widths[cell % table->columns], width);
    }
    for (size_t first = 0; first < table->text_count; first += table->columns) {
        size_t before = printing->out->count;
        if (first == 0)
            emphasize(printing, true);
        print_row(printing, table, first, widths);
        if (first == 0)
            emphasize(printing, false);
        if (printing->out->count > before)
            vs_buffer_putc(printing->out, '\n');
    }
}

void vs_render_terminal(const vs_document *document, vs_style style, vs_buffer *out)
{
    printer printing = {document, style, out};
    VS_EACH (part, &document->parts) {
        bool continues_list = part->kind == VS_PART_BULLET || part->kind == VS_PART_CODE;
        if (part > document->parts.items && !(continues_list && part[-1].kind == part->kind))
            vs_buffer_putc(out, '\n');
        if (part->kind == VS_PART_TABLE)
            print_table(&printing, part);
        else
            print_prose(&printing, part);
    }
    out->failed |= printing.printable.failed;
    vs_buffer_clear(&printing.printable);
}
