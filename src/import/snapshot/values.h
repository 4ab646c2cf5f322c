/* A PyTorch memory snapshot while it is being read, from a pickle or from JSON.
 *
 * A parser builds values bottom-up through the calls here. Most of a snapshot is trace entries and
 * their stacks, so those are never kept as dicts and lists: a dict that looks like a frame or an
 * entry is reduced to an id as soon as it has its items, and a list of frames to an interned stack.
 * Everything else stays a small generic tree, which vs_snapshot_convert then reads.
 */
#ifndef VS_IMPORT_SNAPSHOT_VALUES_H
#define VS_IMPORT_SNAPSHOT_VALUES_H

#include "base/arith.h"
#include "trace/trace.h"

/* Bounds every id, so that a tag and an id fit in 32 bits. */
#define VS_VALUE_ID_BITS 28
#define VS_VALUE_ID_LIMIT (1U << VS_VALUE_ID_BITS)
#define VS_PAIR_BITS (VS_VALUE_ID_BITS / 2)

/* Bounds the generic tree, which is mostly the blocks of the final state, at ten values each, and
 * annotations, which come with entries. */
#define VS_TREE_LIMIT (1U << 24)
#define VS_TREE_VALUES_PER_ENTRY 16

/* Bounds the entries and blocks that a pickle gives again by naming a list twice. No recorder does.
 */
#define VS_SHARED_LIMIT 1000000U

typedef enum vs_value_tag {
    VS_VALUE_ABSENT, /* no such key; a zeroed value */
    VS_VALUE_NULL,   /* None, and whatever no snapshot needs, such as bytes */
    VS_VALUE_BOOL,   /* integer: 0 or 1 */
    VS_VALUE_INTEGER,
    VS_VALUE_REAL,
    VS_VALUE_STRING, /* id: a string of vs_snapshot.stacks */
    VS_VALUE_EMPTY_LIST,
    VS_VALUE_EMPTY_DICT,
    VS_VALUE_LIST, /* id: a container; tuples are lists too */
    VS_VALUE_DICT, /* id: a container of keys and values in turn */
    VS_VALUE_PAIR, /* a list of two small integers, such as the pool id of every entry */
    VS_VALUE_FRAME,
    VS_VALUE_STACK,
    VS_VALUE_ENTRY /* id: an index into vs_snapshot.entries */
} vs_value_tag;

typedef struct vs_value {
    uint32_t tag;
    uint32_t origin; /* the parser's own; the calls here keep it */
    union {
        int64_t integer;
        double real;
        uint64_t id;
    };
} vs_value;

typedef enum vs_action {
    VS_ACTION_ALLOC,
    VS_ACTION_FREE_REQUESTED,
    VS_ACTION_FREE_COMPLETED,
    VS_ACTION_SEGMENT_ALLOC,
    VS_ACTION_SEGMENT_FREE,
    VS_ACTION_SEGMENT_MAP,
    VS_ACTION_SEGMENT_UNMAP,
    VS_ACTION_OOM,
    VS_ACTION_OTHER /* snapshot, annotate, and any that a later release adds */
} vs_action;

/* The keys that matter. They are interned first, in this order, so that a string's id says which
 * one it is. */
typedef enum vs_word {
    VS_KEY_ACTION = 1,
    VS_KEY_ADDR,
    VS_KEY_SIZE,
    VS_KEY_STREAM,
    VS_KEY_TIME,
    VS_KEY_FRAMES,
    VS_KEY_FORWARD_FRAMES,
    VS_KEY_POOL,
    VS_KEY_DEVICE_FREE,
    VS_KEY_COMPILE_CONTEXT,
    VS_KEY_USER_METADATA,
    VS_KEY_FILENAME,
    VS_KEY_LINE,
    VS_KEY_NAME,
    VS_KEY_SEGMENTS,
    VS_KEY_END,
    VS_FIRST_ACTION = VS_KEY_END /* then the actions, in the order of vs_action */
} vs_word;

static inline vs_action vs_action_named(vs_value string)
{
    return (vs_action)vs_min(string.id - VS_FIRST_ACTION, VS_ACTION_OTHER);
}

#define VS_UNKNOWN_POOL UINT16_MAX
#define VS_TIME_MASK ((UINT64_C(1) << 56) - 1)
#define VS_ACTION_MASK 0x1f

typedef struct vs_entry {
    uint64_t address; /* for VS_ACTION_OOM, the driver's free bytes */
    uint64_t size;
    uint64_t time_us : 56; /* 0 if absent */
    uint64_t action : 5;
    uint64_t mode : 2;        /* a vs_request_mode; see restores.c */
    uint64_t may_inherit : 1; /* of a release; see release_signs.c */
    uint32_t stack;
    uint16_t stream; /* these two are numbered by vs_snapshot.names */
    uint16_t pool;   /* VS_UNKNOWN_POOL if absent */
} vs_entry;

typedef struct vs_container {
    VS_ARRAY(vs_value) values;
    size_t first_entry; /* a list of consecutive entries has these instead of values */
    size_t entry_count;
} vs_container;

typedef struct vs_snapshot {
    vs_error *error;
    vs_stacks stacks; /* all that the file holds; a trace gets only what it uses */
    vs_gpu names;     /* numbers the streams and pools of all GPUs */
    VS_ARRAY(vs_entry) entries;
    VS_ARRAY(vs_container) containers;
    VS_ARRAY(uint32_t) frames; /* scratch */
    vs_map frames_by_line;     /* from a string of a traceback */
    size_t value_count;        /* in all containers */
    uint64_t entry_keys;       /* which of the known keys any entry had; see vs_snapshot_saw */
} vs_snapshot;

/* `error` receives every failure. Messages do not say where; the parser adds that. */
vs_status vs_snapshot_init(vs_snapshot *snapshot, vs_error *error);
void vs_snapshot_clear(vs_snapshot *snapshot);

/* Building. A list starts as VS_VALUE_EMPTY_LIST and a dict as VS_VALUE_EMPTY_DICT. */

vs_status vs_snapshot_string(vs_snapshot *snapshot, const char *text, size_t size, vs_value *value);

/* Makes `list` a VS_VALUE_PAIR, unless the numbers are too large for one. */
static inline bool vs_value_pair(uint64_t first, uint64_t second, vs_value *list)
{
    if ((first | second) >> VS_PAIR_BITS != 0)
        return false;
    list->tag = VS_VALUE_PAIR;
    list->id = first << VS_PAIR_BITS | second;
    return true;
}

vs_status vs_snapshot_append(vs_snapshot *snapshot, vs_value *list, const vs_value *items,
                             size_t count);

/* `items` are `count` keys and values in turn. A frame or an entry must get them all at once. */
vs_status vs_snapshot_set_items(vs_snapshot *snapshot, vs_value *dict, const vs_value *items,
                                size_t count);

/* Reading. A value of the wrong kind reads as absent, empty or the fallback. */

vs_value vs_snapshot_get(const vs_snapshot *snapshot, vs_value dict, const char *key);
size_t vs_snapshot_length(const vs_snapshot *snapshot, vs_value value);
vs_value vs_snapshot_item(const vs_snapshot *snapshot, vs_value list, size_t index);

/* The key of a dict's item `index`. */
vs_value vs_snapshot_key(const vs_snapshot *snapshot, vs_value dict, size_t index);
const char *vs_snapshot_text(const vs_snapshot *snapshot, vs_value value, const char *fallback);

static inline bool vs_value_is_true(vs_value value)
{
    return value.tag == VS_VALUE_BOOL && value.integer;
}

/* False unless it is a whole number that is not negative. */
bool vs_value_number(vs_value value, uint64_t *number);

/* Numbers the pool that a pair of integers names; VS_UNKNOWN_POOL if it is no such pair. */
vs_status vs_snapshot_pool(vs_snapshot *snapshot, vs_value pair, uint16_t *pool);

/* Refuses a file whose GPUs or segments share lists beyond VS_SHARED_LIMIT. */
vs_status vs_snapshot_check_sharing(const vs_snapshot *snapshot, vs_value segments,
                                    vs_value traces);

/* Whether any trace entry had this key. */
bool vs_snapshot_saw(const vs_snapshot *snapshot, const char *key);

/* forward_frames.c. Those that give an id give VS_NONE if the host is out of memory. */

bool vs_is_traceback_line(const vs_snapshot *snapshot, vs_value value);
uint32_t vs_traceback_frame(vs_snapshot *snapshot, vs_value line);

/* The stack of an entry or a block, from the values of these two keys. */
uint32_t vs_snapshot_stack(vs_snapshot *snapshot, vs_value frames, vs_value forward_frames);

/* Fills in a new, empty trace from the outermost value. Uses up the entries. */
vs_status vs_snapshot_convert(vs_snapshot *snapshot, vs_value root, vs_trace *trace);

#endif
