#include "base/text.h"
#include "report/views.h"

void vs_put_line(vs_document *document, json_t *item, const vs_code_line *frame)
{
    vs_put_text(document, item, "file", frame->file);
    vs_put_number(document, item, "line", frame->line);
    vs_put_text(document, item, "function", frame->function);
}

json_t *vs_put_site(vs_document *document, json_t *parent, const char *key, const vs_site *site)
{
    json_t *item = vs_put(document, parent, key, json_object());
    vs_put_line(document, item, &site->place);
    bool has_caller = site->called_from.file != NULL;
    json_t *caller =
        vs_put(document, item, "called_from", has_caller ? json_object() : json_null());
    if (has_caller)
        vs_put_line(document, caller, &site->called_from);
    if (site->depth == 0)
        return item;
    json_t *stack = vs_put(document, item, "stack", json_array());
    for (size_t level = 0; level < site->depth; level++)
        vs_put_line(document, vs_put(document, stack, NULL, json_object()), &site->stack[level]);
    return item;
}

void vs_say_line(vs_document *document, const vs_code_line *place)
{
    char *path = vs_without_homes(strdup(place->file));
    document->failed |= !path;
    if (path && *path)
        vs_say_more(document, "%s:%u", vs_folder_and_name(path), place->line);
    free(path);
    if (*place->function)
        vs_say_more(document, *place->file ? " (%s)" : "%s", place->function);
}

void vs_say_site(vs_document *document, const vs_site *site)
{
    vs_say_line(document, &site->place);
    if (!site->called_from.file)
        return;
    vs_say_more(document, " via ");
    vs_say_line(document, &(vs_code_line){site->called_from.file, "", site->called_from.line});
}
