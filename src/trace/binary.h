/* The compact binary form of a trace, as the store keeps it and as a file. docs/trace-formats.md
 * describes the bytes. */
#ifndef VS_TRACE_BINARY_H
#define VS_TRACE_BINARY_H

#include "base/buffer.h"
#include "base/reader.h"
#include "trace/trace.h"

#define VS_BINARY_MAGIC "\x89VSTRACE"
#define VS_BINARY_MAGIC_SIZE 8
#define VS_BINARY_VERSION 2 /* which only adds to 1 */

/* The number that starts an event is its kind, plus this much for each step of its mode. */
#define VS_BINARY_MODE_STEP 32

/* Appends the encoded trace to `out`. `hash`, which may be NULL, receives its content hash: that of
 * the uncompressed body, so it does not depend on the version of zstd. */
vs_status vs_binary_write(const vs_trace *trace, vs_buffer *out, char hash[VS_HASH_TEXT],
                          vs_error *error);

/* Likewise, with the same body and hash. It compresses in half the time, to about 5% more bytes. */
vs_status vs_binary_write_quickly(const vs_trace *trace, vs_buffer *out, char hash[VS_HASH_TEXT],
                                  vs_error *error);

/* Reads into a new, empty trace, which the caller then finishes. May replace `*reader`. */
vs_status vs_binary_read(vs_reader **reader, vs_trace *trace);

/* A finished trace from the bytes that vs_binary_write gave. */
vs_status vs_binary_decode(const void *bytes, size_t size, const char *name, vs_trace **trace,
                           vs_error *error);

#endif
