#include "base/text.h"
#include "report/views.h"

static void put_frame(vs_document *document, json_t *item, const vs_code_line *frame)
{
    vs_put_text(document, item, "file", frame->file);
    vs_put_number(document, item, "line", frame->line);
    vs_put_text(document, item, "function", frame->function);
}

json_t *vs_put_site(vs_document *document, json_t *parent, const char *key, const vs_site *site)
{
    json_t *item = vs_put(document, parent, key, json_object());
    put_frame(document, item, &site->place);
    if (site->depth == 0)
        return item;
    json_t *stack = vs_put(document, item, "stack", json_array());
    for (size_t level = 0; level < site->depth; level++)
        put_frame(document, vs_put(document, stack, NULL, json_object()), &site->stack[level]);
    return item;
}

void vs_say_site(vs_document *document, const vs_site *site)
{
    const vs_code_line *place = &site->place;
    char *path = vs_without_homes(strdup(place->file));
    document->failed |= !path;
    if (path && *path)
        vs_say_more(document, "%s:%u", vs_folder_and_name(path), place->line);
    free(path);
    if (*place->function)
        vs_say_more(document, *place->file ? " (%s)" : "%s", place->function);
}
