/* The benchmark. Every target is a ratio between two things measured in one run;
 * docs/figures.md gives the method. A section is one function, and runs in a process of its
 * own. */
#ifndef VS_BENCH_BENCH_H
#define VS_BENCH_BENCH_H

#include "report/document.h"
#include "support/random_trace.h"

typedef struct recording {
    const char *path;
    char name[64];
    uint64_t entries; /* of the snapshot */
} recording;

typedef struct bench {
    const char *vramsim;            /* the command */
    const char *torch_folder;       /* of PyTorch 2.11's allocator; NULL if there is none */
    VS_ARRAY(recording) recordings; /* those of at least 10,000 entries, smallest first */
    unsigned rounds;
    unsigned ranks; /* of the job that the section `ranks` makes */
    vs_document *results;
} bench;

/* The sections. They run in a scratch folder, which they may fill. */
void bench_policies(const bench *setup);
void bench_binary(const bench *setup);
void bench_pickle(const bench *setup);
void bench_json(const bench *setup);
void bench_threads(const bench *setup);
void bench_ranks(const bench *setup);
void bench_scaling(const bench *setup);
void bench_huge(const bench *setup);

/* measure.c. A failure ends the process. */

enum {
    MOST_ROUNDS = 101
};

typedef struct samples {
    double values[MOST_ROUNDS];
    size_t count;
} samples;

void add_sample(samples *series, double value);
double median(samples *series);
double now_seconds(void);

/* What the runs of one command cost. */
typedef struct costs {
    samples seconds;
    samples processor_seconds;
    samples peak_bytes;
} costs;

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Runs a command with its output discarded. `input` is a descriptor, or -1; `spent` may be NULL. */
void run_command(const char *const *words, int input, costs *spent);

/* Likewise, for a command that must refuse its input. */
void run_refused(const char *const *words, costs *spent);

/* Loads a file with Python's `module`, which is pickle or json. Its start and exit are not timed.
 */
void run_python_load(const char *module, const char *path, costs *spent);

/* Calls `work` in a child process, so that its memory does not count against later commands. */
void run_apart(void (*work)(const void *context), const void *context);

/* Adds a cell that says whether a target holds. */
void cell_target(const bench *setup, const char *target, bool holds);

/* inputs.c */
vs_trace *open_trace(const char *path);

/* Writes the recording, decompressed, to `path`. */
void unpack_recording(const recording *source, const char *path);
void write_random_trace(const random_trace_options *options, const char *path);
void remove_database(const char *path);

/* skipping.c */

/* Forgets what the replays of the first GPU have found out. */
void reset_memo(const vs_trace *trace, bool with_shortcuts);

/* How many times as fast the shortcuts make the work, with all that they cost. */
double gain_in_replay(const bench *setup, const vs_trace *trace, const char *policy);
double gain_in_search(const bench *setup, const vs_trace *trace, const char *policy);

/* A generated job with fixed shapes. */
vs_trace *equal_steps(void);
#define EQUAL_STEPS_NAME "100 equal steps"

/* shapes.c: each writes an input with that many of one thing. */
void write_flushes(const char *path, unsigned blocks);
void write_sizes(const char *path, unsigned blocks);
void write_streams(const char *path, unsigned streams);
void write_pools(const char *path, unsigned pools);
void write_repeat(const char *path, unsigned rounds);
void write_names(const char *path, unsigned frames);
void write_gpus(const char *path, unsigned entries); /* in one list, which 1,000 GPUs share */

/* The generated trace that sections add to the recordings. */
extern const random_trace_options MANY_BLOCKS;
#define MANY_BLOCKS_NAME "100,000 live blocks"

#endif
