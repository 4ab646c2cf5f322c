/* Reads trace entries without the pickle machine, where they have the shape that Python gives them.
 *
 * From one entry to the next only a few *fields* differ. The *gaps* between them hold the keys and
 * the other values, and repeat byte for byte. So an entry is read by comparing the gaps with those
 * of an earlier one, and decoding the fields.
 *
 * This never fails. It stops in front of anything unusual, and otherwise leaves the snapshot and
 * the memo just as the machine would.
 */
#ifndef VS_IMPORT_PICKLE_SHAPE_H
#define VS_IMPORT_PICKLE_SHAPE_H

#include "base/reader.h"
#include "import/pickle/memo.h"

/* In the order in which PyTorch writes them. The last two may be absent. */
typedef enum vs_shape_field {
    VS_FIELD_ACTION,
    VS_FIELD_ADDR,
    VS_FIELD_SIZE,
    VS_FIELD_STREAM,
    VS_FIELD_TIME,
    VS_FIELD_FRAMES,
    VS_FIELD_COUNT
} vs_shape_field;

#define VS_LONGEST_GAP 256 /* bytes */
#define VS_MOST_GAP_OBJECTS 8

typedef struct vs_gap {
    size_t size;
    uint64_t last_mask; /* the bytes that count in the last word */
    uint64_t words[VS_LONGEST_GAP / sizeof(uint64_t)];
} vs_gap;

typedef struct vs_entry_shape {
    bool has_time;
    bool has_frames;
    uint16_t pool;
    uint64_t keys; /* as vs_snapshot.entry_keys */
    size_t object_count;
    uint32_t objects[VS_MOST_GAP_OBJECTS]; /* that the gaps add to the memo, after the dict */

    /* The one in front of each field. Without frames, the last is what remains of the items. */
    vs_gap gaps[VS_FIELD_COUNT];
} vs_entry_shape;

/* A zeroed one knows nothing yet. */
typedef struct vs_shape_reader {
    bool has_shape;
    vs_entry_shape shape;
    vs_interner lists;              /* of frames, as the pickle spells them */
    VS_ARRAY(uint32_t) list_stacks; /* the stack of each */
    size_t longest_list;            /* in bytes */

    /* The more calls in a row have read nothing, the more are skipped, so that a file of another
     * kind is read no slower for them. */
    size_t misses;
    size_t skips;
} vs_shape_reader;

/* Reads up to `most` entries from the bytes that `reader` has available, as `values`. Returns how
 * many. */
size_t vs_read_shaped_entries(vs_shape_reader *shapes, vs_reader *reader, vs_memo *memo,
                              vs_snapshot *snapshot, vs_value *values, size_t most);

/* Whether the shape reader must be cleared when a memo slot loses this value. */
static inline bool vs_shapes_rely_on(vs_value value)
{
    return value.tag == VS_VALUE_STRING || value.tag == VS_VALUE_FRAME;
}

void vs_shape_reader_clear(vs_shape_reader *shapes);

#endif
