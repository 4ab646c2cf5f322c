/* Writes a pickle of protocol 2, with only the opcodes that PyTorch's own C++ writer uses, and that
 * its viewer therefore reads. A failure to allocate shows in out->failed. */
#ifndef VS_EXPORT_PICKLER_H
#define VS_EXPORT_PICKLER_H

#include "base/buffer.h"
#include "trace/stacks.h"

/* Set the first two fields and zero the rest. */
typedef struct vs_pickler {
    vs_buffer *out;
    const vs_stacks *stacks;
    vs_interner texts;
    vs_map text_by_string; /* from the ids of `stacks` to those of `texts` */
    vs_map memo;           /* the slots of the strings, frames and stacks that were written */
} vs_pickler;

void vs_pickle_start(vs_pickler *pickler);

/* Ends the pickle and releases the pickler. */
void vs_pickle_finish(vs_pickler *pickler);

/* A dict takes keys and values in turn. */
void vs_pickle_open_dict(vs_pickler *pickler);
void vs_pickle_close_dict(vs_pickler *pickler);
void vs_pickle_open_list(vs_pickler *pickler);
void vs_pickle_close_list(vs_pickler *pickler);

/* Hands the items so far to the open list, so that a reader need not hold them all at once. */
void vs_pickle_flush_list(vs_pickler *pickler);

void vs_pickle_text(vs_pickler *pickler, const char *text);

/* Each of these writes a key and its value. */
void vs_pickle_put_text(vs_pickler *pickler, const char *key, const char *text);
void vs_pickle_put_number(vs_pickler *pickler, const char *key, uint64_t number);
void vs_pickle_put_flag(vs_pickler *pickler, const char *key, bool flag);
void vs_pickle_put_pair(vs_pickler *pickler, const char *key, const uint64_t pair[2]);
void vs_pickle_put_stack(vs_pickler *pickler, const char *key, uint32_t stack);

#endif
