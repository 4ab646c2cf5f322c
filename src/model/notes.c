#include "model/notes.h"

#include <stdlib.h>

#include "base/text.h"

bool vs_notes_append(char ***notes, size_t *count, char *note)
{
    char **grown = note ? reallocarray(*notes, *count + 1, sizeof *grown) : NULL;
    if (!grown) {
        free(note);
        return false;
    }
    grown[(*count)++] = note;
    *notes = grown;
    return true;
}

bool vs_notes_duplicate(char ***notes, size_t *count)
{
    char *const *borrowed = *notes;
    size_t wanted = *count;
    *notes = NULL;
    *count = 0;
    while (*count < wanted && vs_notes_append(notes, count, strdup(borrowed[*count])))
        continue;
    return *count == wanted;
}

bool vs_notes_contain(char *const *notes, size_t count, const char *note)
{
    for (size_t i = 0; i < count; i++) {
        if (vs_equal(notes[i], note))
            return true;
    }
    return false;
}

void vs_notes_free(char **notes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free(notes[i]);
    free(notes);
}
