/* Runs pair within a workload and a GPU. Where that leaves a choice, as among the ranks of a job or
 * the policies of a sweep, rounds of ever looser keys settle it. Each round is one sort. */
#include "analyze/compare/pairing.h"

#include "base/arith.h"
#include "base/home.h"
#include "base/intern.h"
#include "base/text.h"
#include "model/policy_name.h"
#include "model/ranks.h"
#include "model/run.h"
#include "model/workload.h"

/* What a run is known by. Each is a small number, equal where the runs are alike in it. */
typedef enum trait {
    WORKLOAD,
    STORED_WORKLOAD, /* see vs_run_workload */
    GPU,
    EDITS,
    FAMILY,    /* the device and the policy, but for its version */
    ALLOCATOR, /* likewise, but with what `recorded` stands for */
    POLICY,
    CONDITIONS, /* those that were asked for, not inferred */
    PATH,
    FOLDER_AND_FILE,
    FILE_NAME,
    SIDE,
    TRAIT_COUNT
} trait;

#define BY(trait) (1U << (trait))
#define BY_SUBJECT (BY(WORKLOAD) | BY(GPU) | BY(EDITS))

typedef struct entry {
    uint32_t key[TRAIT_COUNT]; /* the traits that the last sort went by; the rest are 0 */
    uint32_t traits[TRAIT_COUNT];
    const vs_run *run;
    size_t index;
    vs_partner *partner;
} entry;

typedef struct matcher {
    VS_ARRAY(entry) entries; /* those that are still to be paired */
    vs_interner names;
    vs_buffer text;
    bool failed;
} matcher;

/* Deals with a run of entries that have the same key: the base side first, each oldest first. */
typedef void group_action(entry *group, size_t count);

VS_PRINTF(2, 3) static uint32_t number_for(matcher *matching, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vs_buffer_rewind(&matching->text);
    vs_buffer_vprintf(&matching->text, format, arguments);
    va_end(arguments);
    /* Stored runs have no home folder in their paths, but others do. */
    if (matching->text.items)
        vs_shorten_homes(matching->text.items, getenv("HOME"));
    const char *text = vs_buffer_text(&matching->text);
    uint32_t number = vs_intern(&matching->names, text, strlen(text));
    matching->failed |= number == VS_NONE || matching->text.failed;
    return number;
}

static uint32_t family_number(matcher *matching, const vs_run *run, const char *policy)
{
    return number_for(matching, "%s %.*s%s", run->spec.device, (int)vs_policy_name_length(policy),
                      policy, vs_policy_settings(policy));
}

static uint32_t conditions_number(matcher *matching, const vs_run *run)
{
    const vs_run_spec *spec = &run->spec;
    bool is_usual = vs_same_profile(vs_run_profile(run), NULL);
    char *profile = is_usual ? NULL : vs_profile_text(&spec->profile);
    matching->failed |= !is_usual && !profile;
    uint32_t number = number_for(matching, "%ju %ju %ju %s",
                                 (uintmax_t)(spec->limit_inferred ? 0 : spec->capacity),
                                 (uintmax_t)(spec->limit_inferred ? 0 : spec->limit),
                                 (uintmax_t)spec->total_memory, profile ? profile : "");
    free(profile);
    return number;
}

static void add_entry(matcher *matching, const vs_pairing *pairing, vs_pair_side side, size_t index)
{
    const vs_run *run = pairing->runs[side]->items[index];
    entry added = {.run = run, .index = index, .partner = &pairing->partners[side][index]};
    uint32_t *traits = added.traits;
    if (!pairing->one_workload && run->workload) {
        traits[WORKLOAD] = number_for(matching, "%s", vs_run_workload(run).text);
        traits[STORED_WORKLOAD] = number_for(matching, "%s", run->workload);
    }
    traits[GPU] = (uint32_t)run->spec.gpu;
    traits[EDITS] = run->spec.edits;
    traits[FAMILY] = family_number(matching, run, run->policy);
    traits[ALLOCATOR] = family_number(matching, run, run->spec.allocator);
    traits[POLICY] = number_for(matching, "%s %s", run->spec.device, run->policy);
    traits[CONDITIONS] = conditions_number(matching, run);
    traits[PATH] = number_for(matching, "%s", run->trace);
    traits[FOLDER_AND_FILE] = number_for(matching, "%s", vs_folder_and_name(run->trace));
    traits[FILE_NAME] = number_for(matching, "%s", vs_base_name(run->trace));
    traits[SIDE] = side;
    added.partner->index = VS_NO_PARTNER;
    matching->failed |= !VS_PUSH(&matching->entries, added);
}

/* A merge keeps the time at which a run was stored, but not its place. */
static int compare_entries(const void *a, const void *b)
{
    const entry *first = a;
    const entry *second = b;
    int order = memcmp(first->key, second->key, sizeof first->key);
    order = order ? order : vs_compare(first->traits[SIDE], second->traits[SIDE]);
    order = order ? order
                  : strcmp(first->run->created ? first->run->created : "",
                           second->run->created ? second->run->created : "");
    return order ? order : vs_compare(first->index, second->index);
}

static void drop_settled(matcher *matching)
{
    size_t kept = 0;
    VS_EACH (item, &matching->entries) {
        if (item->partner->index == VS_NO_PARTNER && !item->partner->superseded &&
            !item->partner->is_lesser_rank)
            matching->entries.items[kept++] = *item;
    }
    matching->entries.count = kept;
}

static void for_each_group(matcher *matching, unsigned by, group_action *act)
{
    VS_EACH (item, &matching->entries) {
        for (int i = 0; i < TRAIT_COUNT; i++)
            item->key[i] = by & BY(i) ? item->traits[i] : 0;
    }
    VS_SORT(&matching->entries, compare_entries);
    entry *entries = matching->entries.items;
    size_t count = entries ? matching->entries.count : 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count &&
               memcmp(entries[end].key, entries[first].key, sizeof entries->key) == 0)
            end++;
        act(entries + first, end - first);
    }
    drop_settled(matching);
}

/* Superseding, within one side */

static void keep_latest_recording(entry *group, size_t count)
{
    for (size_t i = 0; i < count; i++)
        group[i].partner->superseded =
            !vs_equal(group[i].run->spec.trace_hash, group[count - 1].run->spec.trace_hash);
}

static void keep_latest_run(entry *group, size_t count)
{
    for (size_t i = 0; i + 1 < count; i++)
        group[i].partner->superseded = true;
}

static void supersede(matcher *matching)
{
    unsigned same_file = BY_SUBJECT | BY(SIDE) | BY(PATH);
    for_each_group(matching, same_file | BY(FAMILY), keep_latest_recording);
    for_each_group(matching, same_file | BY(POLICY) | BY(CONDITIONS), keep_latest_run);
}

/* Jobs: the worst rank stands for all, and pairs with the worst of the other side. */

static void keep_worst_ranks(matcher *matching, const vs_run_list *all, vs_pair_side side)
{
    vs_run_list runs = {.unread = all->unread, .unread_count = all->unread_count};
    VS_EACH (item, &matching->entries) {
        if (item->traits[SIDE] == side)
            matching->failed |= !VS_PUSH(&runs, (vs_run *)item->run);
    }
    vs_job_place *places = matching->failed ? NULL : vs_find_jobs(&runs);
    matching->failed |= !places;
    size_t index = 0;
    VS_EACH (item, &matching->entries) {
        if (!places || item->traits[SIDE] != side)
            continue;
        item->partner->rank_count = places[index].rank_count;
        item->partner->is_lesser_rank = places[index].worst != index;
        index++;
    }
    free(places);
    free(runs.items);
}

static void overlook_ranks(matcher *matching, const vs_pairing *pairing)
{
    vs_map jobs = {0};
    VS_EACH (item, &matching->entries) {
        uint32_t name =
            number_for(matching, "%s", vs_without_rank(vs_run_workload(item->run).text).text);
        item->key[WORKLOAD] = pairing->one_workload ? 0 : name;
        if (item->partner->rank_count)
            matching->failed |= !vs_map_put(&jobs, item->key[WORKLOAD], 0);
    }
    VS_EACH (item, &matching->entries) {
        if (vs_rank_in(item->run->trace) < 0 || vs_map_get(&jobs, item->key[WORKLOAD]) == VS_NONE)
            continue;
        vs_workload path = vs_without_rank(item->run->trace);
        item->traits[WORKLOAD] = item->key[WORKLOAD];
        item->traits[GPU] = 0;
        item->traits[PATH] = number_for(matching, "%s", path.text);
        item->traits[FOLDER_AND_FILE] = number_for(matching, "%s", vs_folder_and_name(path.text));
        item->traits[FILE_NAME] = number_for(matching, "%s", vs_base_name(path.text));
    }
    vs_map_clear(&jobs);
}

/* A trait that neither side varies tells no runs apart, even if the two sides differ in it. */

static bool varies(const entry *group, size_t count, trait which)
{
    for (size_t i = 1; i < count; i++) {
        if (group[i].traits[SIDE] == group[i - 1].traits[SIDE] &&
            group[i].traits[which] != group[i - 1].traits[which])
            return true;
    }
    return false;
}

static void overlook_sole_gpu(entry *group, size_t count)
{
    bool matters = varies(group, count, GPU);
    for (size_t i = 0; i < count && !matters; i++)
        group[i].traits[GPU] = 0;
}

static void overlook_sole_what_if(entry *group, size_t count)
{
    bool matters = varies(group, count, EDITS);
    for (size_t i = 0; i < count && !matters; i++)
        group[i].traits[EDITS] = 0;
}

static void overlook_sole_policy(entry *group, size_t count)
{
    bool matters = varies(group, count, FAMILY);
    for (size_t i = 0; i < count && !matters; i++)
        group[i].traits[FAMILY] = 0;
}

/* Pairing */

static int compare_paths(const void *a, const void *b)
{
    const entry *first = a;
    const entry *second = b;
    int order = strcmp(first->run->trace, second->run->trace);
    return order ? order : vs_compare(first->index, second->index);
}

/* Equally many pair by the order of their paths, which is the same however they were merged.
 * Otherwise the latest do. */
static void pair_group(entry *group, size_t count)
{
    size_t bases = 0;
    while (bases < count && group[bases].traits[SIDE] == VS_BASE)
        bases++;
    bool balanced = bases == count - bases;
    if (balanced) {
        vs_sort(group, bases, sizeof *group, compare_paths);
        vs_sort(group + bases, bases, sizeof *group, compare_paths);
    }
    for (size_t back = 1; back <= vs_min(bases, count - bases); back++) {
        entry *base = &group[bases - back];
        entry *next = &group[count - back];
        base->partner->index = next->index;
        next->partner->index = base->index;
        base->partner->guessed = !balanced;
    }
}

/* `replay` leaves out a default policy that `recorded` stands for, so that one is not missing. */
static void mark_covered(entry *group, size_t count)
{
    bool has_recorded = false;
    for (size_t i = 0; i < count; i++)
        has_recorded |=
            group[i].traits[SIDE] == VS_NEW && vs_policy_is_recorded(group[i].run->policy);
    for (size_t i = 0; i < count && group[i].traits[SIDE] == VS_BASE; i++)
        group[i].partner->is_covered = has_recorded && !vs_policy_is_recorded(group[i].run->policy);
}

static void pair_in_rounds(matcher *matching)
{
    static const unsigned files[] = {BY(PATH), BY(FOLDER_AND_FILE), BY(FILE_NAME), 0};
    static const unsigned allocators[] = {BY(POLICY) | BY(CONDITIONS), BY(POLICY),
                                          BY(FAMILY) | BY(CONDITIONS), BY(FAMILY)};
    for_each_group(matching, BY(WORKLOAD), overlook_sole_gpu);
    for_each_group(matching, BY(WORKLOAD) | BY(GPU), overlook_sole_what_if);
    for_each_group(matching, BY_SUBJECT, overlook_sole_policy);
    for_each_group(matching, BY_SUBJECT | BY(ALLOCATOR) | BY(CONDITIONS), mark_covered);
    for (size_t file = 0; file < VS_COUNT_OF(files); file++) {
        for (size_t allocator = 0; allocator < VS_COUNT_OF(allocators); allocator++)
            for_each_group(matching, BY_SUBJECT | files[file] | allocators[allocator], pair_group);
    }
    for_each_group(matching, BY(STORED_WORKLOAD) | BY(GPU) | BY(EDITS) | BY(FILE_NAME) | BY(FAMILY),
                   pair_group);
}

static void add_side(matcher *matching, vs_pairing *pairing, vs_pair_side side)
{
    pairing->partners[side] = vs_zeroed(pairing->runs[side]->count, sizeof(vs_partner));
    matching->failed |= !pairing->partners[side];
    for (size_t i = 0; i < pairing->runs[side]->count && !matching->failed; i++)
        add_entry(matching, pairing, side, i);
}

bool vs_pair_up(vs_pairing *pairing)
{
    matcher matching = {0};
    add_side(&matching, pairing, VS_NEW);
    if (pairing->base_is_current)
        supersede(&matching);
    add_side(&matching, pairing, VS_BASE);
    if (!pairing->base_is_current)
        supersede(&matching);
    if (!pairing->base_is_current)
        keep_worst_ranks(&matching, pairing->runs[VS_BASE], VS_BASE);
    keep_worst_ranks(&matching, pairing->runs[VS_NEW], VS_NEW);
    drop_settled(&matching);
    overlook_ranks(&matching, pairing);
    pair_in_rounds(&matching);
    free(matching.entries.items);
    vs_interner_clear(&matching.names);
    vs_buffer_clear(&matching.text);
    return !matching.failed;
}

void vs_pairing_clear(vs_pairing *pairing)
{
    for (int side = 0; side < VS_SIDE_COUNT; side++) {
        free(pairing->partners[side]);
        pairing->partners[side] = NULL;
    }
}
