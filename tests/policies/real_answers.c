/* Holds the policies to what the real allocators answered. tools/probes/README.md describes the
 * files. Any given on the command line are checked instead of those in answers/. */
#include <string.h>

#include "base/arith.h"
#include "base/array.h"
#include "base/reader.h"
#include "replay/loaded_policy.h"
#include "support/tap.h"

enum {
    STREAM_COUNT = 8,
    LINE_LENGTH = 512
};

typedef struct step {
    char verb;
    uint64_t id;
    uint64_t size;
    uint64_t stream;
    uint64_t address; /* these two are the real allocator's answer */
    uint64_t reserved;
} step;

typedef struct probe_case {
    char name[LINE_LENGTH];
    char policy[LINE_LENGTH];
    uint64_t capacity;
    uint64_t id_count;
    VS_ARRAY(step) steps;
} probe_case;

/* A device that puts each new region where the real driver did. A request that makes an allocator
 * grow lands at the start of the new region, so that is the recorded address of the request. */
typedef struct echo_device {
    vs_device device;
    const step *current;
    uint64_t held;
    VS_ARRAY(vs_placement) regions;
} echo_device;

static uint64_t echo_available(vs_device *device)
{
    uint64_t capacity = device->properties.capacity;
    return capacity ? capacity - ((echo_device *)device)->held : UINT64_MAX;
}

static vs_status echo_map(vs_device *device, uint64_t address, uint64_t size, uint64_t page_size)
{
    (void)address, (void)page_size;
    if (size > echo_available(device))
        return VS_DEVICE_FULL;
    ((echo_device *)device)->held += size;
    return VS_OK;
}

static vs_status echo_unmap(vs_device *device, uint64_t address, uint64_t size)
{
    (void)address;
    ((echo_device *)device)->held -= size;
    return VS_OK;
}

static vs_status echo_reserve(vs_device *device, uint64_t size, uint64_t *address)
{
    (void)size;
    *address = ((echo_device *)device)->current->address;
    return VS_OK;
}

static vs_status echo_allocate(vs_device *device, uint64_t size, uint64_t *address)
{
    echo_device *echo = (echo_device *)device;
    VS_TRY(echo_map(device, 0, size, 0));
    *address = echo->current->address;
    REQUIRE(VS_PUSH(&echo->regions, (vs_placement){*address, size}));
    return VS_OK;
}

static vs_status echo_free(vs_device *device, uint64_t address)
{
    echo_device *echo = (echo_device *)device;
    VS_EACH (region, &echo->regions) {
        if (region->address == address) {
            echo->held -= region->size;
            *region = (vs_placement){0};
        }
    }
    return VS_OK;
}

static vs_status echo_wait(vs_device *device, const vs_event_id *events, size_t count)
{
    (void)device, (void)events, (void)count;
    return VS_OK;
}

static echo_device echo_device_of(uint64_t capacity)
{
    return (echo_device){
        .device = {.properties = {80 * VS_GIB, capacity, 2 * VS_MIB},
                   .allocate = echo_allocate,
                   .free = echo_free,
                   .reserve = echo_reserve,
                   .map = echo_map,
                   .unmap = echo_unmap,
                   .wait = echo_wait,
                   .available = echo_available},
    };
}

/* Returns the address given to an allocation; 0 if it failed, and for any other step. */
static uint64_t play(const vs_policy *policy, void *state, const step *next, vs_placement *blocks)
{
    vs_placement *block = &blocks[next->id];
    vs_stream stream = (vs_stream)next->stream;
    vs_status status = VS_OK;
    if (next->verb == 'a') {
        status = policy->allocate(state, &(vs_request){next->size, stream}, block);
        REQUIRE(status == VS_OK || status == VS_DEVICE_FULL);
        if (status == VS_DEVICE_FULL)
            block->address = 0;
        return block->address;
    }
    if (next->verb == 'f' && block->address)
        status = policy->free(state, block->handle, stream);
    else if (next->verb == 's' && policy->synchronize)
        status = policy->synchronize(state, VS_ALL_STREAMS);
    else if (next->verb == 't' && policy->flush)
        status = policy->flush(state, 0);
    REQUIRE(status == VS_OK);
    return 0;
}

static void check_case(probe_case *probe)
{
    vs_error error;
    vs_loaded_policy *loaded = NULL;
    REQUIRE_OK(vs_policy_load(probe->policy, &(vs_load_options){0}, &loaded, &error), &error);
    echo_device echo = echo_device_of(probe->capacity);
    vs_policy_config config = {&echo.device, &error,           loaded->values,
                               "",           loaded->settings, .stream_count = STREAM_COUNT};
    void *state = NULL;
    REQUIRE_OK(loaded->table.create(&config, &state), &error);
    vs_placement *blocks = vs_zeroed(probe->id_count, sizeof *blocks);
    REQUIRE(blocks);

    VS_EACH (next, &probe->steps) {
        echo.current = next;
        if (!EXPECT_EQUAL(play(&loaded->table, state, next, blocks), next->address) ||
            !EXPECT_EQUAL(echo.held, next->reserved)) {
            tap_comment("in case %s, at step %td", probe->name, next - probe->steps.items);
            break;
        }
    }
    loaded->table.destroy(state);
    vs_policy_unload(loaded);
    free(blocks);
    free(echo.regions.items);
}

static uint64_t next_number(char **cursor)
{
    char *start = *cursor;
    uint64_t number = strtoull(start, cursor, 10);
    REQUIRE(*cursor != start);
    return number;
}

static void read_header(char *line, probe_case *probe)
{
    int length = 0;
    REQUIRE(sscanf(line, "case %511s %511s%n", probe->name, probe->policy, &length) == 2);
    line += length;
    probe->capacity = next_number(&line);
    probe->steps.count = probe->id_count = 0;
}

static void read_step(char *line, probe_case *probe)
{
    step next = {.verb = *line++};
    uint64_t *fields[] = {&next.id, &next.size, &next.stream, &next.address, &next.reserved};
    for (size_t i = 0; i < VS_COUNT_OF(fields); i++)
        *fields[i] = next_number(&line);
    REQUIRE(next.stream < STREAM_COUNT && VS_PUSH(&probe->steps, next));
    probe->id_count = vs_max(probe->id_count, next.id + 1);
}

/* False at the end of the file. */
static bool read_line(vs_reader *reader, char line[LINE_LENGTH])
{
    size_t length = 0;
    while (vs_reader_need(reader, 1) && (line[length] = (char)*reader->next++) != '\n')
        REQUIRE(++length < LINE_LENGTH);
    line[length] = '\0';
    return length > 0;
}

static const char *answers_path;

static void gives_the_real_answers(void)
{
    vs_error error;
    vs_reader *reader = NULL;
    REQUIRE_OK(vs_reader_open_file(answers_path, &(vs_workers){1}, &reader, &error), &error);
    REQUIRE_OK(vs_reader_decompress(&reader), &error);
    probe_case probe = {0};
    size_t step_count = 0;
    char line[LINE_LENGTH];
    for (bool more = true; more;) {
        more = read_line(reader, line);
        if (more && strncmp(line, "case ", strlen("case ")) != 0) {
            read_step(line, &probe);
            continue;
        }
        if (probe.steps.count > 0)
            check_case(&probe);
        step_count += probe.steps.count;
        if (more)
            read_header(line, &probe);
    }
    REQUIRE_OK(reader->status, &error);
    EXPECT(step_count > 0);
    tap_comment("%zu steps", step_count);
    vs_reader_close(reader);
    free(probe.steps.items);
}

int main(int argc, char **argv)
{
    static const char *const files[] = {
        "tests/policies/answers/tensorflow.txt.zst",
        "tests/policies/answers/rmm.txt.zst",
        "tests/policies/answers/cuda-async.txt.zst",
    };
    for (int i = 1; i < argc; i++) {
        answers_path = argv[i];
        tap_run(argv[i], gives_the_real_answers);
    }
    for (size_t i = 0; argc == 1 && i < VS_COUNT_OF(files); i++) {
        answers_path = source_path(files[i]);
        tap_run(files[i], gives_the_real_answers);
    }
    return tap_finish();
}
