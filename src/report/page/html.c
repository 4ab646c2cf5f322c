/* Documents as HTML and SVG. One with plots was laid out by vs_document_draw; any other is a page
 * of its prose and tables. */
#include <vramsim/replay.h>

#include "report/page/template.h"
#include "report/page/values.h"

static void put_cells(vs_document *page, json_t *item, const vs_document *document,
                      const vs_part *table)
{
    json_t *row = vs_put_list(page, item, "headings");
    json_t *rows = vs_put_list(page, item, "rows");
    for (size_t i = 0; i < table->text_count; i++) {
        size_t column = i % table->columns;
        if (i > 0 && column == 0)
            row = vs_put_list(page, vs_put_object(page, rows, NULL), "row");
        json_t *cell = vs_put_object(page, row, NULL);
        vs_put_text(page, cell, "text", document->texts.items[table->first_text + i]);
        vs_put_flag(page, cell, "right", table->right_aligned >> column & 1);
    }
}

static void put_parts(vs_document *page, const vs_document *document)
{
    static const char *const keys[] = {[VS_PART_FINDING] = "heading",
                                       [VS_PART_HEADING] = "heading",
                                       [VS_PART_TEXT] = "sentences",
                                       [VS_PART_BULLET] = "bullet",
                                       [VS_PART_CODE] = "line"};
    json_t *opening = vs_put_object(page, page->json, "opening");
    const char *trace = json_string_value(json_object_get(document->json, "trace"));
    vs_put_text(page, opening, "facts", trace ? trace : "");
    vs_put_flag(page, page->json, "has_parts", true);
    page->failed |= document->figure && json_object_update(page->json, document->figure) != 0;
    VS_EACH (part, &document->parts) {
        const char *text = document->texts.items[part->first_text];
        if (part == document->parts.items && part->kind <= VS_PART_HEADING) {
            vs_put_finding_text(page, opening, text);
            continue;
        }
        json_t *item = vs_put_object(page, page->list, NULL);
        if (part->kind == VS_PART_TABLE)
            put_cells(page, vs_put_object(page, item, "cells"), document, part);
        else
            vs_put_text(page, item, keys[part->kind], text);
    }
}

void vs_render_html(const vs_document *document, vs_buffer *out)
{
    vs_document page;
    vs_document_init(&page, "parts");
    if (!document->page)
        put_parts(&page, document);
    else
        page.failed |= json_object_update(page.json, document->page) != 0;
    vs_put_text(&page, page.json, "version", vs_version());
    out->failed |= page.failed;
    if (!page.failed)
        vs_template_fill(out, "{{>page.html}}", page.json);
    vs_document_clear(&page);
}

void vs_render_svg(const vs_document *document, vs_buffer *out)
{
    vs_template_fill(out, "{{>plot.svg}}", document->plot);
}
