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

/* Every such target also asks for at most a quarter of Python's memory. */
static void add_race(const bench *setup, const char *what, costs *ours, costs *python,
                     unsigned wanted)
{
    double speed = median(&python->seconds) / median(&ours->seconds);
    double share = median(&ours->peak_bytes) / median(&python->peak_bytes);
    char target[32];
    (void)snprintf(target, sizeof target, "%ux, 25%%", wanted);
    vs_cell(setup->results, "%s", what);
    add_costs(setup, ours);
    add_costs(setup, python);
    vs_cell(setup->results, "%.1fx", speed);
    vs_cell(setup->results, "%s", vs_percent_text(share).text);
    cell_target(setup, target, speed >= wanted && share <= 0.25);
}

static void start_race(const bench *setup)
{
    const recording *largest = &VS_LAST(&setup->recordings);
    unpack_recording(largest, PICKLE);
    vs_say(setup->results, VS_PART_TEXT, "%s, %s entries.", largest->name,
           VS_COUNT(largest->entries));
    vs_table(setup->results, "Work|>vramsim|>Memory|>Python's load|>Memory|>Speed|>Share|Target");
}

void bench_pickle(const bench *setup)
{
    costs python = {0};
    costs info = {0};
    costs replay = {0};
    costs explain = {0};
    start_race(setup);
    for (unsigned round = 0; round < setup->rounds; round++) {
        run_python_load("pickle", PICKLE, &python);
        run_command(WORDS(setup->vramsim, "info", PICKLE), -1, &info);
        remove_database(DATABASE);
        run_command(WORDS(setup->vramsim, "replay", PICKLE, FOUR_POLICIES, "--db", DATABASE), -1,
                    &replay);
        run_command(WORDS(setup->vramsim, "explain", PICKLE), -1, &explain);
    }
    add_race(setup, "read", &info, &python, 5);
    add_race(setup, "read, replay 4 policies, store", &replay, &python, 3);
    add_race(setup, "explain, with advice", &explain, &python, 3);
}

/* JSON spells out every stack. A million entries take gigabytes, so there is one round. */
void bench_json(const bench *setup)
{
    static const char to_json[] = "import json, pickle, sys\n"
                                  "snapshot = pickle.load(open(sys.argv[1], 'rb'))\n"
                                  "open(sys.argv[2], 'w').write(json.dumps(snapshot))\n";
    costs python = {0};
    costs info = {0};
    start_race(setup);
    run_command(WORDS("python3", "-c", to_json, PICKLE, JSON), -1, NULL);
    run_python_load("json", JSON, &python);
    run_command(WORDS(setup->vramsim, "info", JSON), -1, &info);
    (void)remove(JSON);
    add_race(setup, "read", &info, &python, 3);
}

static const recording *nearest_in_size(const bench *setup, double entries)
{
    const recording *nearest = setup->recordings.items;
    VS_EACH (other, &setup->recordings) {
        if (fabs((double)other->entries - entries) < fabs((double)nearest->entries - entries))
            nearest = other;
    }
    return nearest;
}

void bench_tune(const bench *setup)
{
    const recording *source = nearest_in_size(setup, 100000);
    costs python = {0};
    costs tune = {0};
    unpack_recording(source, PICKLE);
    for (unsigned round = 0; round < setup->rounds; round++) {
        run_python_load("pickle", PICKLE, &python);
        run_command(WORDS(setup->vramsim, "tune", PICKLE), -1, &tune);
    }
    double loads = median(&tune.seconds) / median(&python.seconds);
    vs_table(setup->results, "Trace|>Entries|>tune|>Memory|>pickle.load|>Memory|>Loads|Target");
    vs_cell(setup->results, "%s", source->name);
    vs_cell_count(setup->results, source->entries);
    add_costs(setup, &tune);
    add_costs(setup, &python);
    vs_cell(setup->results, "%.1f", loads);
    cell_target(setup, "20", loads <= 20);
}

/* Threads */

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

static void race_threads(const bench *setup, const char *what, command one)
{
    command two = one;
    add_words(&one, WORDS("--db", DATABASE, "-j", "1"));
    add_words(&two, WORDS("--db", DATABASE, "-j", "2"));
    costs on_one = {0};
    costs on_two = {0};
    for (unsigned round = 0; round < setup->rounds; round++) {
        remove_database(DATABASE);
        run_command(one.words, -1, &on_one);
        remove_database(DATABASE);
        run_command(two.words, -1, &on_two);
    }
    double speed = median(&on_one.seconds) / median(&on_two.seconds);
    vs_cell(setup->results, "%d %s", MANY, what);
    add_costs(setup, &on_one);
    add_costs(setup, &on_two);
    vs_cell(setup->results, "%.2fx", speed);
    cell_target(setup, "1.7x", speed >= 1.7);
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
    add_words(&traces, WORDS(FOUR_POLICIES));
    vs_table(setup->results, "Work|>One thread|>Memory|>Two|>Memory|>Speed|Target");
    race_threads(setup, "policies", policies);
    race_threads(setup, "traces", traces);
}
