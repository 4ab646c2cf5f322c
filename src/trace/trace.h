/* The trace model, and the calls that readers build a trace with.
 *
 * A trace holds *requests*, which are replayed for every policy, apart from *observations*, which
 * say what the recorded allocator did with them. After vs_trace_finish it never changes.
 */
#ifndef VS_TRACE_TRACE_H
#define VS_TRACE_TRACE_H

#include <vramsim/policy.h>
#include <vramsim/trace.h>

#include "base/array.h"
#include "trace/stacks.h"

/* Limits, far above real use, that keep every id within its field. */
#define VS_EVENT_LIMIT 400000000U /* per GPU */
#define VS_STREAM_LIMIT 65000U
#define VS_POOL_LIMIT 65000U
#define VS_GPU_LIMIT 1024U

/* The numbers of the enumerations below are part of the binary format. */

typedef enum vs_event_kind {
    VS_EVENT_ALLOCATE = 0,       /* subject: the allocation */
    VS_EVENT_FREE = 1,           /* subject: the allocation; stream: where it was freed */
    VS_EVENT_FREE_REQUESTED = 2, /* subject: the allocation; stream: the one that still uses it */
    VS_EVENT_FREE_COMPLETED = 3, /* subject: the allocation */
    VS_EVENT_FAILED = 4,         /* subject: the allocation, which failed in the recording */
    VS_EVENT_EMPTY_CACHE = 5,    /* subject: a pool, or 0 for everything */
    VS_EVENT_SYNCHRONIZE = 6,    /* stream: the one waited for, or VS_ALL_STREAMS */
    VS_EVENT_POOL_ENTER = 7,     /* subject: the pool */
    VS_EVENT_POOL_LEAVE = 8,
    VS_EVENT_POOL_ABANDON = 9,
    VS_EVENT_MARK = 10, /* subject: its name, a string */
    VS_EVENT_TRIM = 11, /* subject: how much the policy may keep, in KiB */
    VS_EVENT_KIND_COUNT
} vs_event_kind;

/* What a request is for, where that changes how it is replayed. */
typedef enum vs_request_mode {
    VS_MODE_ORDINARY = 0,
    VS_MODE_OPTIONAL = 1, /* the program does without it if it fails: cuDNN's trial workspace */
    VS_MODE_RESTORED = 2, /* a graph's output, put back in its old place with no lookup or growth */
    VS_MODE_GAP = 3,      /* the space between restored blocks, taken and freed at once */
    VS_MODE_COUNT
} vs_request_mode;

typedef struct vs_event {
    uint32_t subject;
    uint32_t slot; /* of an allocation: a small number that no other live allocation has */
    uint16_t stream;
    uint8_t kind;
    uint8_t mode; /* of a request; vs_trace_finish copies it to the events that free its block */
} vs_event;

/* Allocations are numbered in order: first those live at the start, then one per ALLOCATE or
 * FAILED event. */
typedef struct vs_allocation {
    uint64_t size;    /* above 0 and below VS_SIZE_LIMIT */
    uint64_t address; /* as recorded; 0 if unknown, or if it failed */
    uint32_t stack;
    uint16_t stream;
    uint16_t pool;
} vs_allocation;

/* Of the allocation with the same number, which was live before the first event. */
typedef struct vs_initial_block {
    uint64_t block_size; /* 0 if unknown */
    bool pending;        /* already freed, and waiting for a FREE_COMPLETED */
} vs_initial_block;

typedef enum vs_observation_kind {
    VS_SEEN_ALLOCATE = 0, /* a segment */
    VS_SEEN_FREE = 1,
    VS_SEEN_MAP = 2, /* pages of an expandable segment */
    VS_SEEN_UNMAP = 3,
    VS_SEEN_KIND_COUNT
} vs_observation_kind;

/* A driver call that the recorded allocator made. */
typedef struct vs_observation {
    uint64_t address;
    uint64_t size;
    uint32_t event; /* during which it was made; ascending */
    uint16_t stream;
    uint8_t kind;
} vs_observation;

/* Figures about a GPU; 0 is unknown. See vs_gpu_info for their meaning. */
typedef enum vs_fact {
    VS_FACT_INITIAL_RESERVED = 0,
    VS_FACT_FINAL_RESERVED = 1,
    VS_FACT_PEAK_RESERVED = 2,
    VS_FACT_TOTAL_MEMORY = 3,
    VS_FACT_CAPACITY = 4,
    VS_FACT_LIMIT = 5,
    VS_FACT_OUTSIDE = 6,
    VS_FACT_CAPACITY_LOW = 7,
    VS_FACT_CAPACITY_HIGH = 8,
    VS_FACT_LIMITED = 9,        /* 1 if the pressure came from a memory fraction, not a full card */
    VS_FACT_TOTAL_AT_MOST = 10, /* a bound on the card's size, from the spacing of reservations */
    VS_FACT_INCOMPLETE = 11,    /* 1 if it misses its start or other entries */
    VS_FACT_MARGIN = 12,        /* percent by which what-ifs may have put peak reserved off */
    VS_FACT_COUNT
} vs_fact;

/* A figure that the recorded program counted itself, such as one of memory_stats(). */
typedef struct vs_counter {
    uint32_t name; /* a string */
    uint64_t value;
} vs_counter;

typedef struct vs_gpu {
    int number;
    uint32_t name; /* a string */
    uint64_t facts[VS_FACT_COUNT];
    VS_ARRAY(uint64_t) streams;   /* handles, ascending; the first is 0, the default stream */
    VS_ARRAY(vs_pool_info) pools; /* the first is the default pool */
    VS_ARRAY(vs_allocation) allocations;
    VS_ARRAY(vs_initial_block) initial_blocks;
    VS_ARRAY(vs_segment_info) initial_segments; /* ascending; empty if the layout is unknown */
    VS_ARRAY(vs_event) events;
    VS_ARRAY(uint64_t) times; /* nanoseconds from any origin, one per event; or empty */
    VS_ARRAY(vs_observation) observations;
    VS_ARRAY(vs_counter) counters;

    /* Derived by vs_trace_finish. An initial allocation's slot is its number. */
    uint32_t slot_count;
    uint32_t final_failure; /* the last request's event if it was needed and failed, or VS_NONE */
    uint32_t failure_count;
    uint32_t addressed_count; /* ALLOCATE events with a recorded address */
    uint32_t mark_count;
    unsigned modes;       /* a bit for each vs_request_mode that a request has */
    vs_map origins;       /* from a restored allocation to the one whose place it takes, if known */
    struct vs_memo *memo; /* see trace/memo.h */

    /* Only while building. */
    vs_map stream_by_handle;
    vs_interner pool_ids;
} vs_gpu;

/* Text about the whole trace, as strings. See vs_trace_info for their meaning. */
typedef enum vs_property {
    VS_PROPERTY_FORMAT = 0,
    VS_PROPERTY_ALLOCATOR = 1,
    VS_PROPERTY_SETTINGS = 2,
    VS_PROPERTY_OLDEST_VERSION = 3,
    VS_PROPERTY_NEWEST_VERSION = 4,
    VS_PROPERTY_PLATFORM = 5, /* if the file names it; vs_trace.platform also uses the stacks */
    VS_PROPERTY_OTHER_SETTINGS = 6,
    VS_PROPERTY_COUNT
} vs_property;

typedef enum vs_platform {
    VS_PLATFORM_UNKNOWN,
    VS_PLATFORM_LINUX, /* with CUDA */
    VS_PLATFORM_WINDOWS,
    VS_PLATFORM_ROCM,
    VS_PLATFORM_ASCEND /* torch_npu's allocator is not PyTorch's own, and no policy models it */
} vs_platform;

/* A flag of a pool, beside those of policy.h: a MemPool that may have its own allocator. */
#define VS_POOL_UNKNOWN_ALLOCATOR 8U

enum {
    VS_TRACE_DRIVER_CALLS = 1,
    VS_TRACE_BLOCK_SIZES = 2,
    VS_TRACE_LOSSY = 4,              /* it lacks something that a replay needs; a note says what */
    VS_TRACE_EDITED = 8,             /* a what-if: its observations are those of another program */
    VS_TRACE_EXPANDABLE_IGNORED = 16 /* expandable segments were asked for, and none was made */
};

struct vs_trace {
    char *name;     /* that it was read under; not part of its content */
    unsigned edits; /* the what-ifs made since then; not part of its content either */
    uint32_t flags;
    uint32_t properties[VS_PROPERTY_COUNT];
    VS_ARRAY(uint32_t) notes; /* strings */
    vs_stacks stacks;         /* also holds the strings */
    VS_ARRAY(vs_gpu *) gpus;  /* by ascending number */
    vs_platform platform;     /* derived by vs_trace_finish */
};

static inline const char *vs_trace_property(const vs_trace *trace, vs_property property)
{
    return vs_stacks_string(&trace->stacks, trace->properties[property]);
}

static inline bool vs_event_names_allocation(const vs_event *event)
{
    return event->kind <= VS_EVENT_FAILED;
}

static inline bool vs_event_requests(const vs_event *event)
{
    return event->kind == VS_EVENT_ALLOCATE || event->kind == VS_EVENT_FAILED;
}

/* False for the events of a block that the program can run without. */
static inline bool vs_event_is_needed(const vs_event *event)
{
    return event->mode != VS_MODE_OPTIONAL && event->mode != VS_MODE_GAP;
}

static inline bool vs_gpu_has_mode(const vs_gpu *gpu, vs_request_mode mode)
{
    return gpu->modes >> mode & 1;
}

static inline bool vs_gpu_is_complete(const vs_gpu *gpu)
{
    return !gpu->facts[VS_FACT_INCOMPLETE] && gpu->initial_blocks.count == 0 &&
           gpu->initial_segments.count == 0;
}

/* "linux", "windows", "rocm" or "ascend"; "" stands for VS_PLATFORM_UNKNOWN. */
const char *vs_platform_name(vs_platform platform);
vs_platform vs_platform_named(const char *name);

/* VS_COVERAGE_ flags. */
unsigned vs_gpu_coverage(const vs_trace *trace, const vs_gpu *gpu);

/* Building. A reader makes a trace, adds to it in order, and finishes it. */

vs_status vs_trace_new(vs_trace **trace, vs_error *error);
vs_status vs_trace_set(vs_trace *trace, vs_property property, const char *text, vs_error *error);

/* Adds a sentence, unless it is there already. */
VS_PRINTF(3, 4)
vs_status vs_trace_add_note(vs_trace *trace, vs_error *error, const char *format, ...);

/* For a vs_gpu that belongs to no trace: gives a zeroed one its default stream and pool. */
vs_status vs_gpu_init(vs_gpu *gpu, vs_error *error);
void vs_gpu_clear(vs_gpu *gpu);

/* Each of these finds its object, or adds it. Streams are renumbered by vs_trace_finish. */
vs_status vs_trace_gpu(vs_trace *trace, uint64_t number, vs_gpu **gpu, vs_error *error);
vs_status vs_gpu_stream(vs_gpu *gpu, uint64_t handle, uint16_t *stream, vs_error *error);
vs_status vs_gpu_pool(vs_gpu *gpu, const uint64_t id[2], uint16_t *pool, vs_error *error);

/* Adds an allocation that was live at the start. All of these come before any other. */
vs_status vs_gpu_add_initial(vs_gpu *gpu, vs_allocation allocation, vs_initial_block block,
                             vs_error *error);

/* Adds an allocation with its event, which is VS_EVENT_ALLOCATE or VS_EVENT_FAILED. Its number is
 * gpu->allocations.count before the call. The caller may then set the mode of the last event. */
vs_status vs_gpu_add_request(vs_gpu *gpu, vs_event_kind kind, vs_allocation allocation,
                             vs_error *error);

/* Adds any other event. */
vs_status vs_gpu_add_event(vs_gpu *gpu, vs_event_kind kind, uint32_t subject, uint16_t stream,
                           vs_error *error);

/* Adds a VS_EVENT_TRIM that keeps this many bytes; for none, a VS_EVENT_EMPTY_CACHE. */
vs_status vs_gpu_add_trim(vs_gpu *gpu, uint64_t keep, vs_error *error);

/* Gives this time to the events that have none yet. */
vs_status vs_gpu_stamp(vs_gpu *gpu, uint64_t nanoseconds, vs_error *error);

/* Checks every id, size and lifetime, so that a replay need not, and derives the rest. */
vs_status vs_trace_finish(vs_trace *trace, vs_error *error);

/* Two of its steps. */
vs_status vs_trace_find_platform(vs_trace *trace, vs_error *error);
vs_status vs_gpu_link_restores(vs_gpu *gpu, vs_error *error);

/* memo.c. NULL if the host is out of memory. */
struct vs_memo *vs_memo_new(size_t event_count);
void vs_memo_free(struct vs_memo *memo);

#endif
