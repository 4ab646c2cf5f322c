/* Whole commands, against Python merely loading the same file, and against themselves. */
#include <math.h>

#include "base/arith.h"
#include "bench.h"

#define PICKLE "snapshot.pickle"
#define JSON "snapshot.json"
#define DATABASE "bench.db"

#define FOUR_POLICIES                                                    \
    "-p", "recorded", "-p", "torch@2.11,expandable_segments:True", "-p", \
        "torch@2.11,max_split_size_mb:128", "-p", "cuda-malloc"

static void add_costs(const bench *setup, costs *spent)
{
    vs_cell(setup->results, "%.3f s", median(&spent->seconds));
    vs_cell(setup->results, "%.0f MiB", median(&spent->peak_bytes) / VS_MIB);
}

/* Threads */

static const recording *nearest_in_size(const bench *setup, double entries)
{
    const recording *nearest = setup->recordings.items;
    VS_EACH (other, &setup->recordings) {
        if (fabs((double)other->entries - entries) < fabs((double)nearest->entries - entries))
            nearest = other;
    }
    return nearest;
}

enum {
    MANY = 32
};

typedef struct command {
    const char *words[2 * MANY + 16];
    size_t count;
} command;

static void add_words(command *line, const char *const *words)
{
    while (*words)
        line->words[line->count++] = *words++;
}

/* Starts a row, and returns how many times as fast two threads are by the clock. */
static double race_threads(const bench *setup, const char *what, command one)
{
    command two = one;
    add_words(&one, WORDS("-j", "1"));
    add_words(&two, WORDS("-j", "2"));
    costs on_one = {0};
    costs on_two = {0};
    for (unsigned round = 0; round < setup->rounds; round++) {
        remove_database(DATABASE);
        run_command(one.words, -1, &on_one);
        remove_database(DATABASE);
        run_command(two.words, -1, &on_two);
    }
    double speed = median(&on_one.seconds) / median(&on_two.seconds);
    vs_cell(setup->results, "%s", what);
    add_costs(setup, &on_one);
    add_costs(setup, &on_two);
    vs_cell(setup->results, "%.2fx", speed);
    return speed;
}

/* One input and few policies leave little to share, but for the steps that can overlap. */
static void race_overlap(const bench *setup)
{
    const char *largest = VS_LAST(&setup->recordings).path;
    command info = {{setup->vramsim, "info", largest}, 3};
    command replay = {{setup->vramsim, "replay", largest}, 3};
    add_words(&replay, WORDS(FOUR_POLICIES, "--db", DATABASE));
    vs_table(setup->results, "Compressed, by the clock|>One thread|>Memory|>Two|>Memory|>Speed");
    (void)race_threads(setup, "info", info);
    (void)race_threads(setup, "read, replay 4 policies, store", replay);
}

void bench_threads(const bench *setup)
{
    const char *largest = VS_LAST(&setup->recordings).path;
    const char *typical = nearest_in_size(setup, 100000)->path;
    run_command(WORDS(setup->vramsim, "convert", largest, "largest.vst", "--to", "binary"), -1,
                NULL);
    command policies = {{setup->vramsim, "replay", "largest.vst"}, 3};
    command traces = {{setup->vramsim, "replay"}, 2};
    char names[MANY][64];
    for (int i = 0; i < MANY; i++) {
        (void)snprintf(names[i], sizeof names[i], "torch@2.11,max_split_size_mb:%d", 32 * (i + 1));
        add_words(&policies, WORDS("-p", names[i]));
        add_words(&traces, WORDS(typical));
    }
    add_words(&policies, WORDS("--db", DATABASE));
    add_words(&traces, WORDS(FOUR_POLICIES, "--db", DATABASE));
    vs_table(setup->results, "Work|>One thread|>Memory|>Two|>Memory|>Speed|Target");
    cell_target(setup, "1.7x", race_threads(setup, "32 policies", policies) >= 1.7);
    cell_target(setup, "1.7x", race_threads(setup, "32 traces", traces) >= 1.7);
}

/* Against Python */

/* Unpacks the largest recording as PICKLE. */
static void unpack_largest(const bench *setup)
{
    const recording *largest = &VS_LAST(&setup->recordings);
    unpack_recording(largest, PICKLE);
    vs_say(setup->results, VS_PART_TEXT, "%s, %s entries.", largest->name,
           VS_COUNT(largest->entries));
}

/* A load is the processor time of Python's pickle.load on the same file. */
typedef struct goal {
    const char *what;
    const char *const *words;
    double loads;
    unsigned mebibytes; /* 0 if memory has no target */
    costs spent;
} goal;

static void add_goal(const bench *setup, goal *work, double load)
{
    double seconds = median(&work->spent.processor_seconds);
    double mebibytes = median(&work->spent.peak_bytes) / VS_MIB;
    char target[32];
    (void)snprintf(target, sizeof target, work->mebibytes ? "%.2f, %u MiB" : "%.2f", work->loads,
                   work->mebibytes);
    vs_cell(setup->results, "%s", work->what);
    vs_cell(setup->results, "%.3f s", seconds);
    vs_cell(setup->results, "%.0f MiB", mebibytes);
    vs_cell(setup->results, "%.3f", seconds / load);
    cell_target(setup, target,
                seconds <= work->loads * load &&
                    (!work->mebibytes || mebibytes <= work->mebibytes));
}

void bench_pickle(const bench *setup)
{
    const char *vramsim = setup->vramsim;
    goal goals[] = {
        {"info", WORDS(vramsim, "info", PICKLE, "-j", "1"), 0.05, 72},
        {"read, replay 4 policies, store",
         WORDS(vramsim, "replay", PICKLE, FOUR_POLICIES, "--db", DATABASE, "-j", "1"), 0.10, 72},
        {"explain", WORDS(vramsim, "explain", PICKLE, "-j", "1"), 0.20},
        {"fit", WORDS(vramsim, "fit", PICKLE, "-j", "1"), 0.20},
        {"tune", WORDS(vramsim, "tune", PICKLE, "-j", "1"), 0.40},
    };
    costs python = {0};
    unpack_largest(setup);
    for (unsigned round = 0; round < setup->rounds; round++) {
        run_python_load("pickle", PICKLE, &python);
        remove_database(DATABASE);
        for (size_t i = 0; i < VS_COUNT_OF(goals); i++)
            run_command(goals[i].words, -1, &goals[i].spent);
    }
    double load = median(&python.processor_seconds);
    vs_say(setup->results, VS_PART_TEXT, "One load is %.3f s of processor time, in %.0f MiB.", load,
           median(&python.peak_bytes) / VS_MIB);
    vs_table(setup->results, "Work, on one thread|>Processor|>Memory|>Loads|Target");
    for (size_t i = 0; i < VS_COUNT_OF(goals); i++)
        add_goal(setup, &goals[i], load);
    race_overlap(setup);
}

/* JSON spells out every stack. A million entries take gigabytes, so there is one round. */
void bench_json(const bench *setup)
{
    static const char to_json[] = "import json, pickle, sys\n"
                                  "snapshot = pickle.load(open(sys.argv[1], 'rb'))\n"
                                  "open(sys.argv[2], 'w').write(json.dumps(snapshot))\n";
    costs python = {0};
    costs info = {0};
    unpack_largest(setup);
    run_command(WORDS("python3", "-c", to_json, PICKLE, JSON), -1, NULL);
    run_python_load("json", JSON, &python);
    run_command(WORDS(setup->vramsim, "info", JSON), -1, &info);
    (void)remove(JSON);
    double speed = median(&python.seconds) / median(&info.seconds);
    double share = median(&info.peak_bytes) / median(&python.peak_bytes);
    vs_table(setup->results, ">info|>Memory|>json.load|>Memory|>Speed|>Share|Target");
    add_costs(setup, &info);
    add_costs(setup, &python);
    vs_cell(setup->results, "%.1fx", speed);
    vs_cell(setup->results, "%s", vs_percent_text(share).text);
    cell_target(setup, "3x, 25%", speed >= 3 && share <= 0.25);
}
