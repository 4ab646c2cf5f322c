#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "base/arith.h"
#include "recorder.h"

#define PAGE (2 * VS_MIB)
#define KEEP_EVERYTHING (UINT64_C(1) << 50) /* cuda-async's default threshold */
#define ADDRESS_ROOM ((int)sizeof " address=0x0123456789abcdef" - 1)

enum {
    MOST_GPUS = 1024
};

typedef struct gpu_state {
    bool is_used;
    bool just_synchronized; /* so that a program which waits in a loop does not fill the disk */
    uint64_t synchronized_stream;
    uint64_t held; /* roughly, as the driver counts it */
} gpu_state;

static gpu_state gpus[MOST_GPUS];
static int current_gpu = -1;
static uint64_t blocks_so_far;
static uint64_t bytes_so_far[2]; /* plain, then pooled */
static bool is_mostly_pooled;
static uint64_t release_threshold;

static uint64_t now(void)
{
    static uint64_t origin;
    struct timespec time;
    (void)clock_gettime(CLOCK_MONOTONIC, &time);
    uint64_t nanoseconds = (uint64_t)time.tv_sec * 1000000000U + (uint64_t)time.tv_nsec;
    origin = origin ? origin : nanoseconds;
    return nanoseconds - origin;
}

static gpu_state *state_of(int gpu)
{
    return &gpus[(unsigned)gpu % MOST_GPUS];
}

static uint64_t footprint(const vs_recorded_block *block)
{
    return block->size > PAGE && !block->is_pooled ? vs_round_up(block->size, PAGE) : block->size;
}

/* `taken` is what the program has allocated on it already. */
static void introduce_gpu(int gpu, uint64_t taken)
{
    vs_card_facts card = vs_ask_about_card(gpu);
    for (char *odd; (odd = strpbrk(card.name, "\"\\\n"));)
        *odd = ' ';
    vs_output("gpu %d name=\"%s\"\nfact total-memory %zu\n", gpu, card.name, card.total);
    if (card.available > 0 && taken > 0)
        vs_output("fact outside %" PRIu64 "\n",
                  vs_subtract_saturating(card.total - card.available, taken));
    state_of(gpu)->is_used = true;
    current_gpu = gpu;
}

static gpu_state *select_gpu(int gpu)
{
    if (gpu != current_gpu)
        vs_output("gpu %d\n", gpu);
    current_gpu = gpu;
    state_of(gpu)->just_synchronized = false;
    return state_of(gpu);
}

/* `recorded` stands for the kind of call that has asked for the most bytes. */
static void name_allocator(void)
{
    if (is_mostly_pooled)
        vs_output("allocator cuda-async\nsettings release_threshold:%" PRIu64 "\n",
                  release_threshold);
    else
        vs_output("allocator cuda-malloc\nsettings \"\"\n");
}

static void weigh_allocator(const vs_recorded_block *block)
{
    uint64_t *bytes = &bytes_so_far[block->is_pooled];
    *bytes = vs_add_saturating(*bytes, block->size);
    if (is_mostly_pooled == (bytes_so_far[true] > bytes_so_far[false]))
        return;
    is_mostly_pooled = !is_mostly_pooled;
    name_allocator();
}

void vs_set_release_threshold(uint64_t bytes)
{
    release_threshold = vs_min(bytes, KEEP_EVERYTHING);
    if (is_mostly_pooled)
        name_allocator();
}

void vs_write_allocation(vs_recorded_block *block)
{
    if (!state_of(block->gpu)->is_used)
        introduce_gpu(block->gpu, block->is_pooled ? 0 : vs_round_up(block->size, PAGE));
    select_gpu(block->gpu)->held += footprint(block);
    weigh_allocator(block);
    char address[ADDRESS_ROOM + 1];
    if (block->address)
        (void)snprintf(address, sizeof address, " address=0x%" PRIx64, block->address);
    else
        (void)snprintf(address, sizeof address, "%*s", ADDRESS_ROOM, "");
    block->number = ++blocks_so_far;
    block->line_end =
        vs_output("alloc b%" PRIu64 " %" PRIu64 " stream=0x%" PRIx64 " time=%" PRIu64 "%s\n",
                  block->number, block->size, block->stream, now(), address);
}

void vs_write_late_address(const vs_recorded_block *block)
{
    char address[ADDRESS_ROOM + 1];
    (void)snprintf(address, sizeof address, " address=0x%" PRIx64, block->address);
    if (block->line_end > 0)
        vs_output_amend(block->line_end - 1 - ADDRESS_ROOM, address);
}

void vs_write_free(const vs_recorded_block *block, uint64_t stream)
{
    select_gpu(block->gpu)->held -= footprint(block);
    vs_output("free b%" PRIu64 " stream=0x%" PRIx64 " time=%" PRIu64 "\n", block->number, stream,
              now());
}

void vs_write_failure(const vs_recorded_block *block)
{
    if (!state_of(block->gpu)->is_used)
        introduce_gpu(block->gpu, 0);
    uint64_t held = select_gpu(block->gpu)->held;
    vs_output("fail %" PRIu64 " stream=0x%" PRIx64 " time=%" PRIu64 "\nfact capacity %" PRIu64 "\n",
              vs_min(block->size, VS_SIZE_LIMIT - 1), block->stream, now(),
              vs_round_up(held, PAGE) + vs_ask_about_card(block->gpu).available);
}

void vs_write_synchronize(int gpu, uint64_t stream)
{
    gpu_state *state = state_of(gpu);
    bool repeats = state->just_synchronized && (state->synchronized_stream == stream ||
                                                state->synchronized_stream == VS_WHOLE_DEVICE);
    if (!state->is_used || repeats)
        return;
    select_gpu(gpu);
    if (stream == VS_WHOLE_DEVICE)
        vs_output("synchronize time=%" PRIu64 "\n", now());
    else
        vs_output("synchronize 0x%" PRIx64 " time=%" PRIu64 "\n", stream, now());
    state->just_synchronized = true;
    state->synchronized_stream = stream;
}

void vs_write_plain_event(int gpu, const char *statement)
{
    if (!state_of(gpu)->is_used)
        return;
    select_gpu(gpu);
    vs_output("%s time=%" PRIu64 "\n", statement, now());
}

void vs_write_gap(vs_gap gap)
{
    static const char *const notes[] = {
        [VS_GAP_MANAGED] = "The program also used managed memory, which is left out.",
        [VS_GAP_ARRAYS] = "The program also used CUDA arrays, which are left out.",
        [VS_GAP_GRAPHS] = "The program also used CUDA graphs, whose launches' memory is left out.",
    };
    static unsigned said;
    if (!(said >> gap & 1))
        vs_output("flags lossy\nnote \"%s\"\n", notes[gap]);
    said |= 1U << gap;
}
