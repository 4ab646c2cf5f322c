/* The wordings are those of c10's CUDACachingAllocator.cpp, CUDAMallocAsyncAllocator.cpp and
 * XPUCachingAllocator.cpp, of torch/cuda/memory.py, and of the ports that copied them. */
#include "import/message/wordings.h"

#include "base/arith.h"

enum {
    MOST_CLAUSES = 256, /* in one message, nearly all of which then list a process */
    ERROR_GAP = 1024,   /* bytes of other text between two clauses, with the prefixes of lines */
    COUNTERS_GAP = 12288
};

/* Two figures that were printed to 0.01 GiB may be this far out of order. */
#define ROUNDING (16 * VS_MIB)

typedef enum clause_flag {
    OPENS = 1,       /* a message can start with it */
    GIVES_TOTAL = 2, /* it tells the wording, so the clauses after it count only once it is seen */
    LISTS_PROCESS = 4,
    MEANS_HUGE = 8,
    MEANS_MPS = 16
} clause_flag;

typedef struct clause {
    const char *pattern; /* NULL ends a table */
    size_t fields[2];    /* the offsets in a message of its numbers; 0 is none */
    unsigned flags;
    vs_message_era era;
} clause;

#define AT(field) offsetof(vs_message, field)

static const clause SINCE_2_1[] = {
    {"Tried to allocate %", {AT(request)}, OPENS},
    {"Tried to allocate more than 1EB", {0}, OPENS | MEANS_HUGE},
    {"on private pool", {0}, MEANS_MPS},
    {"on shared pool", {0}, MEANS_MPS},
    {"GPU # has a total capacity of %", {AT(gpu), AT(total)}, GIVES_TOTAL, VS_SINCE_2_1},
    {"GPU # has a total capacty of %", {AT(gpu), AT(total)}, GIVES_TOTAL, VS_SINCE_2_1},
    {"GPU has a total capacity of %", {AT(total)}, GIVES_TOTAL, VS_SINCE_2_1},
    {"of which % is free", {AT(free)}},
    {"Process # has % memory in use", {0}, LISTS_PROCESS},
    {"Including non PyTorch memory this process has % memory in use", {AT(this_process)}},
    {"% allowed", {AT(allowed)}},
    {"Of the allocated memory % is allocated by PyTorch", {AT(allocated)}},
    {"with % allocated in private pools", {AT(private_pools)}},
    {"and % is reserved by PyTorch", {AT(cached)}},
    {"This allocation exceeds the expandable segment reserve of %", {AT(segment_reserve)}},
    {0},
};

static const clause BEFORE_2_1[] = {
    {"Tried to allocate %", {AT(request)}, OPENS},
    {"GPU # % total capacity", {AT(gpu), AT(total)}, GIVES_TOTAL},
    {"NPU # % total capacity", {AT(gpu), AT(total)}, GIVES_TOTAL},
    {"% already allocated", {AT(allocated)}},
    {"% current active"},
    {"% free", {AT(free)}},
    {"% allowed", {AT(allowed)}},
    {"% cached", {AT(cached)}},
    {"% reserved in total", {AT(reserved)}},
    {"If reserved memory is", {0}, 0, VS_SINCE_1_10},
    {0},
};

static const clause ASYNC[] = {
    {"Allocation on device # would exceed allowed memory", {AT(gpu)}, OPENS},
    {"Allocation on device would exceed allowed memory", {0}, OPENS},
    {"Currently allocated %", {AT(allocated)}, OPENS},
    {"Requested %", {AT(request)}},
    {"Device limit %", {AT(total)}, GIVES_TOTAL},
    {"Free according to CUDA %", {AT(free)}},
    {"PyTorch limit set by user supplied memory fraction %", {AT(allowed)}},
    {0},
};

static const clause REJECTION[] = {
    {"Allocation was preemptively rejected because it would exceed per process memory fraction "
     "limit Requested size %",
     {AT(request)},
     OPENS,
     VS_SINCE_2_1},
    {0},
};

static const clause SUMMARY[] = {
    {"PyTorch CUDA memory summary device ID #", {AT(gpu)}, OPENS},
    {"PyTorch NPU memory summary device ID #", {AT(gpu)}, OPENS},
    {"CUDA OOMs #", {AT(ooms)}, OPENS},
    {"NPU OOMs #", {AT(ooms)}},
    {"cudaMalloc retries #", {AT(retries)}},
    {"Allocated memory % %", {AT(allocated), AT(peak_allocated)}, OPENS},
    {"GPU reserved memory %", {AT(reserved)}},
    {"NPU reserved memory %", {AT(reserved)}},
    {"Non releasable memory %", {AT(unreleasable)}},
    {"Oversize allocations", {0}, 0, VS_SINCE_1_10},
    {0},
};

static const clause STATS[] = {
    {"allocated bytes all current $", {AT(allocated)}, OPENS},
    {"allocated bytes all peak $", {AT(peak_allocated)}, OPENS},
    {"inactive split bytes all current $", {AT(unreleasable)}, OPENS},
    {"max split size $", {0}, 0, VS_SINCE_1_10},
    {"num alloc retries $", {AT(retries)}, OPENS},
    {"num ooms $", {AT(ooms)}, OPENS},
    {"reserved bytes all current $", {AT(reserved)}, OPENS},
    {0},
};

typedef struct wording {
    const clause *clauses;
    vs_message_form form;
} wording;

static const wording WORDINGS[] = {
    {SINCE_2_1, VS_MESSAGE_ERROR},   {BEFORE_2_1, VS_MESSAGE_ERROR},
    {ASYNC, VS_MESSAGE_ASYNC_ERROR}, {REJECTION, VS_MESSAGE_REJECTION},
    {SUMMARY, VS_MESSAGE_SUMMARY},   {STATS, VS_MESSAGE_STATS},
};

const char *vs_opening_at(size_t index)
{
    for (const wording *next = WORDINGS; next < WORDINGS + VS_COUNT_OF(WORDINGS); next++) {
        for (const clause *row = next->clauses; row->pattern; row++) {
            if ((row->flags & OPENS) && index-- == 0)
                return row->pattern;
        }
    }
    return NULL;
}

/* Clauses */

typedef struct found_clause {
    const clause *clause; /* NULL if there is none */
    vs_phrase phrase;
} found_clause;

typedef struct reading {
    const wording *wording;
    vs_writer writer;
    size_t count;
    found_clause found[MOST_CLAUSES];
} reading;

/* A phrase that goes on in the next line may skip words there as a prefix, so of those that match
 * the right one is the one that ends first. */
static found_clause match_clause(const reading *read, const char *at, bool continues)
{
    found_clause best = {0};
    for (const clause *row = read->wording->clauses; row->pattern; row++) {
        if (!continues && *at != *row->pattern && !(*row->pattern == '%' && vs_is_digit(*at)))
            continue;
        vs_phrase phrase = vs_match_phrase(row->pattern, at, read->writer, continues);
        if (phrase.end && (!best.clause || phrase.end < best.phrase.end))
            best = (found_clause){row, phrase};
    }
    return best;
}

static bool starts_word(const char *at)
{
    if (vs_is_digit(*at))
        return !vs_is_word(at[-1]) && at[-1] != '.' && at[-1] != ':' && at[-1] != ',';
    return vs_is_letter(*at) && !vs_is_letter(at[-1]);
}

static found_clause find_next_clause(const reading *read, const char *at)
{
    bool is_error = read->wording->form < VS_MESSAGE_SUMMARY;
    found_clause found = is_error ? match_clause(read, at, true) : (found_clause){0};
    for (int gap = is_error ? ERROR_GAP : COUNTERS_GAP; !found.clause && gap > 0; gap--, at++) {
        if (vs_ends_line(*at) && !(at = vs_next_line(read->writer, at)))
            break;
        if (starts_word(at))
            found = match_clause(read, at, false);
    }
    return found;
}

/* Otherwise it belongs to the next message, or to none. A dict's keys come in any order, and this
 * process may be listed among the others. */
static bool belongs(const reading *read, const clause *next)
{
    const clause *last = read->found[read->count - 1].clause;
    bool has_total = false;
    for (const found_clause *seen = read->found; seen < read->found + read->count; seen++) {
        has_total |= seen->clause->flags & GIVES_TOTAL;
        if (next->fields[0] && next->fields[0] == seen->clause->fields[0])
            return false;
    }
    if (read->wording->form == VS_MESSAGE_ERROR && !has_total)
        return next->flags & (GIVES_TOTAL | MEANS_MPS);
    return next > last || read->wording->form == VS_MESSAGE_STATS ||
           ((next->flags & LISTS_PROCESS) && last <= next + 1);
}

static void read_clauses(reading *read, const char *at)
{
    found_clause next = match_clause(read, at, false);
    if (!next.clause || !(next.clause->flags & OPENS))
        return;
    do {
        read->found[read->count++] = next;
        next = find_next_clause(read, next.phrase.end);
    } while (next.clause && read->count < MOST_CLAUSES && belongs(read, next.clause));
}

/* Figures */

/* WSL prints 2^64 bytes for a process, and so does the async backend for no limit. */
static uint64_t stated(uint64_t value)
{
    return value < VS_SIZE_LIMIT ? value : VS_UNSTATED;
}

static void take_figures(const found_clause *found, vs_message *message)
{
    for (size_t i = 0; i < VS_COUNT_OF(found->clause->fields) && found->clause->fields[i]; i++) {
        size_t field = found->clause->fields[i];
        uint64_t value = found->phrase.values[i];
        value = field == AT(request) ? value : stated(value);
        memcpy((char *)message + field, &value, sizeof value);
    }
    if (found->clause->flags & MEANS_HUGE)
        message->request = VS_SIZE_LIMIT;
    if (found->clause->era > message->era)
        message->era = found->clause->era;
}

static void derive_figures(vs_message *message)
{
    if (message->allocated == VS_UNSTATED)
        return;
    if (message->reserved != VS_UNSTATED)
        message->cached = vs_subtract_saturating(message->reserved, message->allocated);
    else if (message->cached != VS_UNSTATED)
        message->reserved = message->allocated + message->cached;
    if (message->reserved != VS_UNSTATED && message->total != VS_UNSTATED &&
        message->free != VS_UNSTATED)
        message->unaccounted =
            vs_subtract_saturating(message->total, message->free + message->reserved);
}

/* In a container this process is listed by its number on the host, like any other. It is then taken
 * to be the smallest that could hold what PyTorch has reserved. */
static void add_up_processes(const reading *read, vs_message *message, vs_log_system *system)
{
    uint64_t sum = 0;
    uint64_t own = VS_UNSTATED;
    for (const found_clause *found = read->found; found < read->found + read->count; found++) {
        bool is_other = found->clause->flags & LISTS_PROCESS;
        if (!is_other && found->clause->fields[0] != AT(this_process))
            continue;
        uint64_t size = stated(found->phrase.values[is_other]);
        *system = size == VS_UNSTATED || *system == VS_LOG_WSL ? VS_LOG_WSL : VS_LOG_LINUX;
        sum = vs_add_saturating(sum, size);
        message->other_processes = 0;
        if (is_other && vs_add_saturating(size, ROUNDING) >= message->reserved)
            own = vs_min(own, size);
    }
    message->is_in_container = message->this_process == VS_UNSTATED && own != VS_UNSTATED;
    if (message->is_in_container)
        message->this_process = own;
    if (stated(sum) == VS_UNSTATED ||
        (message->this_process == VS_UNSTATED && message->reserved == VS_UNSTATED))
        message->other_processes = VS_UNSTATED;
    else if (message->other_processes == 0)
        message->other_processes =
            sum - (message->this_process == VS_UNSTATED ? 0 : message->this_process);
}

static vs_message blank_message(vs_message_form form, vs_writer writer)
{
    /* Every figure starts out as VS_UNSTATED. */
    vs_message message = {.form = form};
    memset((char *)&message + AT(gpu), 0xff, AT(file) - AT(gpu));
    message.rank = writer.rank;
    return message;
}

static bool is_a_message(const reading *read, const vs_message *message)
{
    if (read->count > 1 && (read->found[1].clause->flags & MEANS_MPS))
        return false;
    if (message->form >= VS_MESSAGE_SUMMARY)
        return message->cached != VS_UNSTATED;
    return message->request != VS_UNSTATED &&
           (message->form != VS_MESSAGE_ASYNC_ERROR || message->total != VS_UNSTATED);
}

bool vs_read_message(char *at, vs_writer writer, vs_message *message, vs_log_system *system)
{
    reading readings[2];
    reading *best = NULL;
    for (size_t i = 0; i < VS_COUNT_OF(WORDINGS); i++) {
        reading *read = best == readings ? readings + 1 : readings;
        read->wording = &WORDINGS[i];
        read->writer = writer;
        read->count = 0;
        read_clauses(read, at);
        if (read->count > (best ? best->count : 0))
            best = read;
    }
    if (!best)
        return false;
    *message = blank_message(best->wording->form, writer);
    for (const found_clause *found = best->found; found < best->found + best->count; found++) {
        take_figures(found, message);
        if (found->clause->flags & OPENS)
            at[found->phrase.start - at] = '?';
    }
    derive_figures(message);
    add_up_processes(best, message, system);
    return is_a_message(best, message);
}
