/* Lists of sentences, as runs, pairs, fits and candidates have them. */
#ifndef VS_MODEL_NOTES_H
#define VS_MODEL_NOTES_H

#include <stdbool.h>
#include <stddef.h>

/* Takes over `note`. False if that is NULL, or the host is out of memory. */
bool vs_notes_append(char ***notes, size_t *count, char *note);

/* Replaces a borrowed list with one to free, whatever the result: false if the host is out of
 * memory. */
bool vs_notes_duplicate(char ***notes, size_t *count);
bool vs_notes_contain(char *const *notes, size_t count, const char *note);
void vs_notes_free(char **notes, size_t count);

#endif
