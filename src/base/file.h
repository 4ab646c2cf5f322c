/* Writing whole files. */
#ifndef VS_BASE_FILE_H
#define VS_BASE_FILE_H

#include <stddef.h>

#include <vramsim/error.h>

/* Writes all of `bytes` to a descriptor. Returns 0 or an errno value. */
int vs_write_all(int descriptor, const void *bytes, size_t size);

/* Replaces the file atomically: a reader, or a failure, leaves the old contents or the new, never a
 * mixture. A symbolic link is followed; a device or a pipe is simply written to. */
vs_status vs_replace_file(const char *path, const void *bytes, size_t size, vs_error *error);

#endif
