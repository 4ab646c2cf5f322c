/* Documents as GitHub-flavoured Markdown, fit for a pull request. */
#include <ctype.h>

#include "base/text.h"
#include "report/document.h"

static bool is_word(char byte)
{
    return isalnum((unsigned char)byte);
}

/* Besides markup, this breaks up what a forge would turn into a link or a mention. */
static bool needs_backslash(const char *start, const char *at)
{
    char before = *(at > start ? at - 1 : " ");
    size_t digits = strspn(start, "0123456789");
    if (*at == '_')
        return !is_word(before) || !is_word(at[1]);
    if (*at == ':')
        return at[1] == '/';
    if (*at == '.' || *at == ')')
        return (digits > 0 && at == start + digits && at[1] == ' ') ||
               (at - start >= 3 && vs_starts_with(at - 3, "www."));
    if (*at == '-' || *at == '+' || *at == '=')
        return at == start && !is_word(at[1]);
    return strchr("\\`*[]|~#$", *at) != NULL;
}

static void append_escaped(vs_buffer *out, const char *text)
{
    vs_buffer printable = {0};
    vs_append_printable(&printable, text);
    const char *start = vs_buffer_text(&printable);
    start += strspn(start, " ");
    for (const char *at = start; *at; at++) {
        if (*at == '<' || *at == '>' || *at == '&') {
            vs_buffer_puts(out, *at == '<' ? "&lt;" : *at == '>' ? "&gt;" : "&amp;");
            continue;
        }
        if (needs_backslash(start, at))
            vs_buffer_putc(out, '\\');
        vs_buffer_putc(out, *at);
        if (*at == '@' && (at == start || !is_word(at[-1])))
            vs_buffer_puts(out, "&#8203;");
    }
    out->failed |= printable.failed;
    vs_buffer_clear(&printable);
}

static void append_table(const vs_document *document, const vs_part *table, vs_buffer *out)
{
    for (size_t cell = 0; cell < table->text_count; cell++) {
        vs_buffer_puts(out, cell % table->columns == 0 ? "| " : " ");
        append_escaped(out, document->texts.items[table->first_text + cell]);
        vs_buffer_puts(out, (cell + 1) % table->columns == 0 ? " |\n" : " |");
        if (cell + 1 != table->columns)
            continue;
        for (size_t column = 0; column < table->columns; column++)
            vs_buffer_puts(out, table->right_aligned >> column & 1 ? "| ---: " : "| --- ");
        vs_buffer_puts(out, "|\n");
    }
}

/* Code goes in a fence. A line that could close the fence is indented so that it cannot. */
static void append_code(const vs_document *document, const vs_part *part, vs_buffer *out)
{
    bool first = part == document->parts.items || part[-1].kind != VS_PART_CODE;
    bool last = part == &VS_LAST(&document->parts) || part[1].kind != VS_PART_CODE;
    const char *text = document->texts.items[part->first_text];
    vs_buffer_puts(out, first ? "```\n" : "");
    vs_buffer_puts(out, strstr(text, "```") ? "    " : "");
    vs_append_printable(out, text);
    vs_buffer_puts(out, last ? "\n```\n" : "\n");
}

void vs_render_markdown(const vs_document *document, vs_buffer *out)
{
    static const char *const openings[] = {[VS_PART_FINDING] = "**",
                                           [VS_PART_HEADING] = "### ",
                                           [VS_PART_TEXT] = "",
                                           [VS_PART_BULLET] = "- "};
    VS_EACH (part, &document->parts) {
        bool continues_list = part->kind == VS_PART_BULLET || part->kind == VS_PART_CODE;
        if (part > document->parts.items && !(continues_list && part[-1].kind == part->kind))
            vs_buffer_putc(out, '\n');
        if (part->kind == VS_PART_TABLE) {
            append_table(document, part, out);
        } else if (part->kind == VS_PART_CODE) {
            append_code(document, part, out);
        } else {
            vs_buffer_puts(out, openings[part->kind]);
            append_escaped(out, document->texts.items[part->first_text]);
            vs_buffer_puts(out, part->kind == VS_PART_FINDING ? "**\n" : "\n");
        }
    }
}
