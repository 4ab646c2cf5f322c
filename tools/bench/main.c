/* The benchmark's command line. `make bench` calls it. */
#include <getopt.h>
#include <malloc.h>
#include <unistd.h>

#include "base/arith.h"
#include "base/text.h"
#include "bench.h"
#include "support/tap.h"

#define USAGE                                                                          \
    "usage: bench [--torch DIR] [--rounds N] [--ranks N] [--only SECTION]... VRAMSIM " \
    "SNAPSHOT...\n"
#define FEWEST_ENTRIES 10000
#define MOST_RANKS 512 /* as many sizes round to one block */

typedef struct section {
    const char *name;
    const char *heading;
    void (*measure)(const bench *setup);
} section;

static const section SECTIONS[] = {
    {"policies", "The replay loop", bench_policies},
    {"binary", "The torch model against PyTorch's own allocator", bench_binary},
    {"pickle", "A pickle, against Python loading it", bench_pickle},
    {"json", "JSON, against Python loading it", bench_json},
    {"threads", "Two threads against one", bench_threads},
    {"ranks", "The ranks of a job", bench_ranks},
    {"scaling", "Growth", bench_scaling},
    {"huge", "A very large snapshot", bench_huge},
};

static _Noreturn void refuse(const char *complaint)
{
    (void)fprintf(stderr, "bench: %s\n" USAGE "sections:", complaint);
    for (size_t i = 0; i < VS_COUNT_OF(SECTIONS); i++)
        (void)fprintf(stderr, " %s", SECTIONS[i].name);
    (void)fputc('\n', stderr);
    exit(2);
}

/* The sections run in another folder. */
static const char *absolute(const char *path)
{
    const char *resolved = realpath(path, NULL);
    if (!resolved) {
        perror(path);
        exit(2);
    }
    return resolved;
}

static unsigned section_bit(const char *name)
{
    for (size_t i = 0; i < VS_COUNT_OF(SECTIONS); i++) {
        if (vs_equal(SECTIONS[i].name, name))
            return 1U << i;
    }
    refuse("there is no such section");
}

/* Returns a bit for each section that was asked for. */
static unsigned read_flags(int count, char **arguments, bench *setup)
{
    static const struct option flags[] = {{"torch", required_argument, NULL, 't'},
                                          {"rounds", required_argument, NULL, 'r'},
                                          {"ranks", required_argument, NULL, 'n'},
                                          {"only", required_argument, NULL, 'o'},
                                          {0}};
    unsigned chosen = 0;
    uint64_t rounds = 7;
    uint64_t ranks = 64;
    for (int flag; (flag = getopt_long(count, arguments, "", flags, NULL)) != -1;) {
        if (flag == 't')
            setup->torch_folder = absolute(optarg);
        else if (flag == 'o')
            chosen |= section_bit(optarg);
        else if (flag == '?' || !vs_parse_integer(optarg, flag == 'r' ? &rounds : &ranks) ||
                 rounds - 1 >= MOST_ROUNDS || ranks - 1 >= MOST_RANKS)
            refuse("a flag is wrong");
    }
    setup->rounds = (unsigned)rounds;
    setup->ranks = (unsigned)ranks;
    return chosen ? chosen : ~0U;
}

/* A free that completes at once is one event, but two entries. */
static uint64_t count_entries(const char *path)
{
    vs_trace *trace = open_trace(path);
    const vs_gpu *gpu = trace->gpus.items[0];
    uint64_t entries = gpu->observations.count;
    VS_EACH (event, &gpu->events)
        entries += event->kind == VS_EVENT_FREE ? 2 : vs_event_names_allocation(event);
    vs_trace_free(trace);
    return entries;
}

static int compare_recordings(const void *a, const void *b)
{
    const recording *first = a;
    const recording *second = b;
    int order = vs_compare(first->entries, second->entries);
    return order ? order : strcmp(first->path, second->path);
}

static void add_recordings(bench *setup, char **paths)
{
    for (; *paths; paths++) {
        recording found = {.entries = count_entries(*paths)};
        if (found.entries < FEWEST_ENTRIES)
            continue;
        found.path = absolute(*paths);
        (void)vs_copy_text(found.name, sizeof found.name, vs_base_name(*paths));
        found.name[strcspn(found.name, ".")] = '\0';
        REQUIRE(VS_PUSH(&setup->recordings, found));
    }
    if (setup->recordings.count == 0)
        refuse("no snapshot has 10,000 entries");
    VS_SORT(&setup->recordings, compare_recordings);
    /* A child starts with this process's memory, which would count towards its peak. */
    (void)malloc_trim(0);
}

typedef struct task {
    const section *part;
    const bench *setup;
} task;

static void print_section(const void *context)
{
    const task *work = context;
    vs_document results;
    bench setup = *work->setup;
    setup.results = &results;
    vs_document_init(&results, "results");
    vs_say(&results, VS_PART_HEADING, "%s", work->part->heading);
    work->part->measure(&setup);

    char *text;
    vs_error error;
    vs_style style = {isatty(STDOUT_FILENO) ? VS_FORMAT_TABLE : VS_FORMAT_MARKDOWN, false, 100};
    REQUIRE_OK(vs_render(&results, &style, &text, &error), &error);
    (void)puts(text);
    free(text);
    vs_document_clear(&results);
}

int main(int count, char **arguments)
{
    static bench setup;
    unsigned chosen = read_flags(count, arguments, &setup);
    if (count - optind < 2)
        refuse("name the command and at least one snapshot");
    setup.vramsim = absolute(arguments[optind]);
    add_recordings(&setup, arguments + optind + 1);

    char scratch[] = "bench.XXXXXX";
    REQUIRE(mkdtemp(scratch) && chdir(scratch) == 0);
    for (size_t i = 0; i < VS_COUNT_OF(SECTIONS); i++) {
        if (chosen >> i & 1)
            run_apart(print_section, &(task){&SECTIONS[i], &setup});
    }
    REQUIRE(chdir("..") == 0);
    run_command(WORDS("rm", "-r", scratch), -1, NULL);
    return 0;
}
