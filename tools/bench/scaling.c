/* What ten times as much of each thing costs, in processor time and memory. */
#include <math.h>
#include <string.h>

#include "base/arith.h"
#include "bench.h"
#include "store/database.h"
#include "support/tap.h"
#include "trace/binary.h"

#define DATABASE "bench.db"

typedef struct growth {
    const char *what;
    unsigned count; /* in the smaller of the two inputs */
    costs spent[2];
} growth;

static void add_growth(const bench *setup, growth *row)
{
    double time =
        median(&row->spent[1].processor_seconds) / median(&row->spent[0].processor_seconds);
    double memory = median(&row->spent[1].peak_bytes) / median(&row->spent[0].peak_bytes);
    double n_log_n = 10 * log(10.0 * row->count) / log(row->count);
    char target[16];
    (void)snprintf(target, sizeof target, "%.1fx", n_log_n);
    vs_cell(setup->results, "%s", row->what);
    vs_cell_count(setup->results, row->count);
    vs_cell(setup->results, "%.3f s", median(&row->spent[0].processor_seconds));
    vs_cell(setup->results, "%.3f s", median(&row->spent[1].processor_seconds));
    vs_cell(setup->results, "%.1fx", time);
    vs_cell(setup->results, "%.1fx", memory);
    cell_target(setup, target, time <= n_log_n && memory <= n_log_n);
}

/* Traces */

/* `field` points into `options`, at the one that grows. */
static void grow_trace(const bench *setup, const char *what, random_trace_options *options,
                       uint32_t *field)
{
    static const char *const paths[] = {"small.vst", "large.vst"};
    growth row = {what, *field};
    write_random_trace(options, paths[0]);
    *field *= 10;
    write_random_trace(options, paths[1]);
    for (unsigned run = 0; run < 2 * setup->rounds; run++) {
        remove_database(DATABASE);
        run_command(WORDS(setup->vramsim, "replay", paths[run % 2], "-p", "torch@2.11", "-j", "1",
                          "--db", DATABASE),
                    -1, &row.spent[run % 2]);
    }
    add_growth(setup, &row);
}

static void grow_traces(const bench *setup)
{
    const random_trace_options plain = {.seed = 1, .requests = 500000, .largest = 4 * VS_MIB};
    random_trace_options options = plain;
    grow_trace(setup, "allocations", &options, &options.requests);
    options = plain;
    options.live_blocks = 10000;
    grow_trace(setup, "live blocks", &options, &options.live_blocks);
    options = plain;
    options.streams = 100;
    grow_trace(setup, "streams", &options, &options.streams);
    options = plain;
    options.stacks = 50000;
    grow_trace(setup, "stacks", &options, &options.stacks);
}

/* Shapes */

typedef struct shape {
    const char *what;
    void (*write)(const char *path, unsigned count);
    unsigned count;
    bool is_refused;
    const char *policy; /* NULL only reads the input */
} shape;

#define PLAIN "torch@2.11"
#define EXPANDABLE "torch@2.11,expandable_segments:True"

static const shape SHAPES[] = {
    {"blocks, with flushes", write_flushes, 50000, .policy = PLAIN},
    {"the same, expandable", write_flushes, 50000, .policy = EXPANDABLE},
    {"blocks of many sizes", write_sizes, 50000, .policy = PLAIN},
    {"the same, expandable", write_sizes, 50000, .policy = EXPANDABLE},
    {"idle streams", write_streams, 5000, .policy = PLAIN},
    {"idle pools", write_pools, 5000, .policy = PLAIN},
    {"frames with one long name", write_names, 5000},
    {"entries that GPUs share, refused", write_gpus, 6000, .is_refused = true},
    {"repeats", write_repeat, 200000},
    {"repeats, refused", write_repeat, 200000000, .is_refused = true},
};

static void grow_shape(const bench *setup, const shape *input)
{
    static const char *const paths[] = {"small", "large"};
    growth row = {input->what, input->count};
    input->write(paths[0], input->count);
    input->write(paths[1], 10 * input->count);
    for (unsigned run = 0; run < 2 * setup->rounds; run++) {
        const char *path = paths[run % 2];
        costs *spent = &row.spent[run % 2];
        if (input->is_refused)
            run_refused(WORDS(setup->vramsim, "info", path), spent);
        else if (!input->policy)
            run_command(WORDS(setup->vramsim, "info", path), -1, spent);
        else
            run_command(WORDS(setup->vramsim, "replay", path, "-p", input->policy, "--no-db"), -1,
                        spent);
    }
    add_growth(setup, &row);
}

/* Stored runs */

typedef struct database {
    const char *path;
    unsigned workloads;
} database;

static void store_run(vs_store *store, unsigned number, const char *label, uint32_t live_blocks)
{
    vs_trace *trace = random_trace(&(random_trace_options){
        .seed = number, .requests = 1000, .live_blocks = live_blocks, .stacks = 20});
    char hash[VS_HASH_TEXT];
    char workload[32];
    (void)snprintf(workload, sizeof workload, "job-%u", number);
    vs_run *run;
    vs_error error;
    REQUIRE_OK(vs_replay(trace, &(vs_replay_options){.policy = "torch@2.11"}, &run, &error),
               &error);
    vs_buffer encoded = {0};
    run->workload = strdup(workload);
    run->label = strdup(label);
    REQUIRE_OK(vs_binary_write(trace, &encoded, hash, &error), &error);
    REQUIRE_OK(vs_store_put(store, hash, &encoded, &run, 1, &error), &error);
    vs_buffer_clear(&encoded);
    vs_run_free(run);
    vs_trace_free(trace);
}

/* Every pair differs, so that a comparison must look for each one's cause. */
static void fill_database(const void *context)
{
    const database *wanted = context;
    vs_store *store;
    vs_error error;
    REQUIRE_OK(vs_store_open(wanted->path, VS_STORE_CREATE, &store, &error), &error);
    for (unsigned number = 0; number < wanted->workloads; number++) {
        store_run(store, number, "base", 50);
        store_run(store, number, "new", 100);
    }
    vs_store_close(store);
}

static void grow_databases(const bench *setup)
{
    static const database databases[] = {{"small.db", 100}, {"large.db", 1000}};
    growth listing = {"stored runs, to list", databases[0].workloads};
    growth merging = {"stored runs, to merge", databases[0].workloads};
    growth comparing = {"stored runs, to compare", databases[0].workloads};
    run_apart(fill_database, &databases[0]);
    run_apart(fill_database, &databases[1]);
    for (unsigned run = 0; run < 2 * setup->rounds; run++) {
        const char *path = databases[run % 2].path;
        remove_database(DATABASE);
        run_command(WORDS(setup->vramsim, "runs", "--db", path), -1, &listing.spent[run % 2]);
        run_command(WORDS(setup->vramsim, "merge", path, "--db", DATABASE), -1,
                    &merging.spent[run % 2]);
        run_command(WORDS(setup->vramsim, "compare", "base", "new", "--db", path), -1,
                    &comparing.spent[run % 2]);
    }
    add_growth(setup, &listing);
    add_growth(setup, &merging);
    add_growth(setup, &comparing);
}

void bench_scaling(const bench *setup)
{
    vs_table(setup->results, "Ten times the|>From|>Before|>After|>Time|>Memory|Target: n log n");
    grow_traces(setup);
    for (size_t i = 0; i < VS_COUNT_OF(SHAPES); i++)
        grow_shape(setup, &SHAPES[i]);
    grow_databases(setup);
}
