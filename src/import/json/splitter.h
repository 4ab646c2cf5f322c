/* Cuts a JSON document into pieces small enough to hand to jansson one at a time.
 *
 * The splitter follows only quotes, brackets and the commas between the pieces. What is inside a
 * piece is checked when, and if, jansson parses it.
 */
#ifndef VS_IMPORT_JSON_SPLITTER_H
#define VS_IMPORT_JSON_SPLITTER_H

#include <jansson.h>

#include "base/buffer.h"
#include "base/reader.h"

#define VS_JSON_PIECE_LIMIT (64 * VS_MIB)
#define VS_JSON_DEPTH_LIMIT 200

/* Keys longer than this are cut; none that a reader looks for is. */
#define VS_JSON_KEY_SIZE 64

/* Skips white space and gives the next byte without taking it; -1 at the end of the input. */
int vs_json_peek(vs_reader *reader);

/* Moves to item `index` of a list; for index 0 the reader is at its opening bracket. If there is no
 * such item, `*found` is false and the reader is past the list. */
vs_status vs_json_next_item(vs_reader *reader, size_t index, bool *found);

/* Likewise for an object: reads a key, and leaves the reader at its value. */
vs_status vs_json_next_key(vs_reader *reader, size_t index, char key[VS_JSON_KEY_SIZE],
                           bool *found);

/* Stands in for every list that is the value of `key`, at any depth: `take` reads the list, and
 * appends some other JSON value to `out`. */
typedef struct vs_json_substitute {
    const char *key; /* with its quotes */
    vs_status (*take)(void *context, vs_buffer *out);
    void *context;
} vs_json_substitute;

/* Replaces the contents of `out` by the text of the next value. `substitute` may be NULL. */
vs_status vs_json_take(vs_reader *reader, vs_buffer *out, const vs_json_substitute *substitute);

/* Moves past the next value, of any size. */
vs_status vs_json_skip(vs_reader *reader);

/* Parses a piece that was just taken. The caller releases `*value`. */
vs_status vs_json_parse(vs_reader *reader, const vs_buffer *piece, json_t **value);

/* False unless it is a whole number; 4.0 is one, as some tools write integers so. */
bool vs_json_integer(const json_t *value, int64_t *integer);

#endif
