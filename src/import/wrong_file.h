/* Says what a file that is no trace seems to be, and what to do instead. */
#ifndef VS_IMPORT_WRONG_FILE_H
#define VS_IMPORT_WRONG_FILE_H

#include <stddef.h>
#include <stdint.h>

#define VS_HOW_TO_RECORD_JAX                                                                      \
    "to record JAX, use: XLA_PYTHON_CLIENT_ALLOCATOR=platform vramsim record --cupti -o FILE -- " \
    "COMMAND"

/* For a file with the signature of something else; NULL if it has none. Some of these would
 * otherwise pass for a pickle or for JSON. */
const char *vs_identify_wrong_file(const uint8_t *head, size_t size);

/* For a file that no format recognizes. */
const char *vs_guess_wrong_file(const uint8_t *head, size_t size);

#endif
