/* `explain` on the ranks of a job, no two of which are equal. */
#include <sys/stat.h>

#include "base/arith.h"
#include "bench.h"
#include "support/tap.h"

#define PICKLE "snapshot.pickle"
#define FOLDER "job"

/* Each rank asks for other sizes. They round to the same blocks, so that its addresses stay true.
 */
static const char MAKE_RANKS[] =
    "import pickle, sys\n"
    "snapshot = pickle.load(open(sys.argv[1], 'rb'))\n"
    "sized = [(entry, 'size') for entries in snapshot['device_traces'] for entry in entries\n"
    "         if entry['action'] in ('alloc', 'free_requested', 'free_completed')]\n"
    "sized += [(block, 'requested_size') for segment in snapshot['segments']\n"
    "          for block in segment['blocks'] if block['state'] != 'inactive']\n"
    "for rank in range(int(sys.argv[3])):\n"
    "    for item, key in sized:\n"
    "        item[key] = -(-item[key] // 512) * 512 - rank\n"
    "    with open(f'{sys.argv[2]}/rank{rank}.pickle', 'wb') as file:\n"
    "        pickle.dump(snapshot, file)\n";

/* The ranks are as many samples, so there is one round. */
void bench_ranks(const bench *setup)
{
    const recording *largest = &VS_LAST(&setup->recordings);
    char count[16];
    (void)snprintf(count, sizeof count, "%u", setup->ranks);
    unpack_recording(largest, PICKLE);
    REQUIRE(mkdir(FOLDER, 0700) == 0);
    run_command(WORDS("python3", "-c", MAKE_RANKS, PICKLE, FOLDER, count), -1, NULL);

    costs python = {0};
    costs explain = {0};
    run_python_load("pickle", PICKLE, &python);
    run_command(WORDS(setup->vramsim, "explain", FOLDER, "-j", "1"), -1, &explain);
    run_python_load("pickle", PICKLE, &python);
    run_command(WORDS("rm", "-r", FOLDER), -1, NULL);

    double seconds = median(&explain.processor_seconds) / setup->ranks;
    double loads = seconds / median(&python.processor_seconds);
    vs_say(setup->results, VS_PART_TEXT, "%u ranks like %s, of %s entries each, on one core.",
           setup->ranks, largest->name, VS_COUNT(largest->entries));
    vs_table(setup->results, ">A rank|>Memory|>Ranks a minute|>1,000 ranks|>Loads a rank|Target");
    vs_cell(setup->results, "%.3f s", seconds);
    vs_cell(setup->results, "%.0f MiB", median(&explain.peak_bytes) / VS_MIB);
    vs_cell(setup->results, "%.0f", 60 / seconds);
    vs_cell(setup->results, "%.1f min", 1000 * seconds / 60);
    vs_cell(setup->results, "%.3f", loads);
    cell_target(setup, "0.12", loads <= 0.12);
}
