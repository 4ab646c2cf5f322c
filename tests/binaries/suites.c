/* Which trials there are. */
#include "base/arith.h"
#include "base/text.h"
#include "binaries/trial.h"
#include "torch/settings.h"

#define FIRST_ROUND_EVENTS 1000
#define LATER_ROUND_EVENTS 6000

/* Those that move blocks. Each is tried alone, and with each that has another key. */
static const char *const OPTIONS[] = {
    "max_split_size_mb:21",
    "max_split_size_mb:64",
    "max_non_split_rounding_mb:40",
    "garbage_collection_threshold:0.6",
    "roundup_power2_divisions:1",
    "roundup_power2_divisions:4",
    "roundup_power2_divisions:[4:2,16:8,32:4,>:16]",
    "roundup_bypass_threshold_mb:12",
    "expandable_segments:True",
    "large_segment_size_mb:12",
    "large_segment_size_mb:32",
    "per_process_memory_fraction:0.45",
    "throw_on_cudamalloc_oom:True",
};

/* Longer combinations, for options that do nothing without two others. */
static const char *const COMBINATIONS[] = {
    "expandable_segments:True,expandable_segments_reserve:0.2",
    "expandable_segments:True,expandable_segments_reserve:0.5G,large_segment_size_mb:32",
    "expandable_segments:True,expandable_segments_reserve:3",
    "expandable_segments:True,expandable_segments_reserve_by_class:[serving:0.1]",
    "expandable_segments:True,max_split_size_mb:32,garbage_collection_threshold:0.5",
    "max_split_size_mb:32,max_non_split_rounding_mb:64,garbage_collection_threshold:0.3",
    "large_segment_size_mb:64,max_split_size_mb:64",
    "per_process_memory_fraction:1.0,garbage_collection_threshold:0.2",
    "per_process_memory_fraction:0.3,throw_on_cudamalloc_oom:True",
    "per_process_memory_fraction:0.45,throw_on_cudamalloc_oom:True,expandable_segments:True",
};

/* Each must be accepted by both or by neither. */
static const char *const SPELLINGS[] = {
    "backend:native",
    "backend:other",
    "expandable_segments:False",
    "expandable_segments:true",
    "expandable_segments_reserve:0.5",
    "expandable_segments_reserve_by_class:[a:0.5,b:2G]",
    "garbage_collection_threshold:0",
    "garbage_collection_threshold:0.5",
    "garbage_collection_threshold:1",
    "graph_capture_record_stream_reuse:True",
    "large_segment_size_mb:10",
    "large_segment_size_mb:11",
    "large_segment_size_mb:40,max_split_size_mb:32",
    "max_non_split_rounding_mb:19",
    "max_non_split_rounding_mb:20",
    "max_non_split_rounding_mb:21",
    "max_split_size_mb:19",
    "max_split_size_mb:20",
    "max_split_size_mb:21",
    "max_split_size_mb:32MB",
    "no_such_option:1",
    "per_process_memory_fraction:0.9",
    "per_process_memory_fraction:1.5",
    "pinned_free_catch_all:True",
    "pinned_max_cached_size_mb:64",
    "pinned_max_round_threshold_mb:64",
    "pinned_num_register_threads:8",
    "pinned_reserve_segment_size_mb:64",
    "pinned_use_background_threads:True",
    "pinned_use_cuda_host_register:True",
    "pinned_use_hip_host_register:True",
    "release_lock_on_cudamalloc:True",
    "release_lock_on_hipmalloc:True",
    "roundup_bypass_threshold_mb:4",
    "roundup_power2_divisions:0",
    "roundup_power2_divisions:2",
    "roundup_power2_divisions:3",
    "roundup_power2_divisions:[1:2,8:4]",
    "roundup_power2_divisions:[2:0,8:4]",
    "roundup_power2_divisions:[3:2]",
    "roundup_power2_divisions:[>:4]",
    "throw_on_cudamalloc_oom:False",
};

static const char *const POOL_SETTINGS[] = {
    "",
    "expandable_segments:True",
    "max_split_size_mb:32",
    "garbage_collection_threshold:0.5",
};

typedef struct walk {
    const char *release;
    unsigned round;
    trial_visitor *visit;
    void *context;
    const char *suite;
    uint64_t number; /* within the suite; it picks the conditions and the seed */
} walk;

static bool since(const walk *walking, const char *release)
{
    return vs_compare_versions(walking->release, release) >= 0;
}

static void begin_suite(walk *walking, const char *name)
{
    walking->suite = name;
    walking->number = 0;
}

/* In turn: a full card, a limit, both, and room to spare. */
static void set_room(trial *next, const walk *walking, uint64_t turn)
{
    uint64_t budget = next->shape.budget;
    uint64_t tight = budget + budget / 2 + next->shape.seed % budget / 2 + 64 * VS_MIB;
    next->total_memory = 4 * budget + 3 * VS_MIB;
    next->capacity = turn % 2 == 0 ? tight : next->total_memory;
    if (since(walking, "1.8") && (turn % 4 == 1 || turn % 4 == 2))
        next->limit = turn % 4 == 1 ? tight : tight + budget / 16;
}

static trial make_trial(walk *walking, const char *settings, unsigned flags)
{
    uint64_t turn = walking->number++ + walking->round;
    uint64_t seed = vs_mix(vs_mix(digest_text(walking->suite), walking->number), walking->round);
    trial next = {
        .suite = walking->suite,
        .shape = {seed, walking->round ? LATER_ROUND_EVENTS : FIRST_ROUND_EVENTS,
                  (400 + seed % 800) * VS_MIB, flags},
        .order = seed >> 32 & 1 ? VS_ORDER_ASCENDING : VS_ORDER_DESCENDING,
    };
    (void)vs_copy_text(next.settings, sizeof next.settings, settings);
    set_room(&next, walking, turn);
    return next;
}

/* The model's word for it, which the spellings put to the binary. */
static bool has_settings(const walk *walking, const char *settings)
{
    vs_torch_settings parsed;
    vs_error error;
    return vs_torch_parse_settings(walking->release, settings, &parsed, &error) == VS_OK;
}

static void offer(walk *walking, const char *settings, unsigned flags, unsigned times)
{
    for (unsigned i = 0; i < times; i++) {
        trial next = make_trial(walking, settings, flags);
        if (has_settings(walking, settings))
            walking->visit(&next, walking->context);
    }
}

static void offer_pairs(walk *walking)
{
    for (size_t i = 0; i < VS_COUNT_OF(OPTIONS); i++) {
        for (size_t j = i + 1; j < VS_COUNT_OF(OPTIONS); j++) {
            char both[256];
            (void)snprintf(both, sizeof both, "%s,%s", OPTIONS[i], OPTIONS[j]);
            if (strncmp(OPTIONS[i], OPTIONS[j], strcspn(OPTIONS[i], ":")) != 0)
                offer(walking, both, 0, 1);
        }
    }
}

static void offer_spellings(walk *walking)
{
    for (size_t i = 0; i < VS_COUNT_OF(SPELLINGS); i++) {
        trial next = make_trial(walking, SPELLINGS[i], 0);
        next.shape.events = 300;
        next.may_be_rejected = true;
        walking->visit(&next, walking->context);
    }
}

static void offer_pools(walk *walking, const char *suite, unsigned flags)
{
    begin_suite(walking, suite);
    for (size_t i = 0; i < VS_COUNT_OF(POOL_SETTINGS); i++)
        offer(walking, POOL_SETTINGS[i], flags, 4);
    offer(walking, "", flags | WORKLOAD_SCOPE_PRESSURE, 4);
    offer(walking, "", flags | WORKLOAD_SCOPE_FLUSH, 4);
}

/* The 1.12 on PyPI is built for CUDA 10.2. */
bool trial_build_lacks_pools(const char *release)
{
    return vs_equal(release, "1.12");
}

void trials_visit(const char *release, unsigned round, trial_visitor *visit, void *context)
{
    walk walking = {release, round, visit, context};
    /* 2.12 numbers blocks as they are merged, so the order of a hash table reaches placements. */
    bool forgets_order = !vs_equal(release, "2.12");

    begin_suite(&walking, "defaults");
    offer(&walking, "", 0, 12);
    offer(&walking, "", forgets_order ? WORKLOAD_DISORDER : 0, 12);
    if (since(&walking, "1.10")) {
        begin_suite(&walking, "options");
        for (size_t i = 0; i < VS_COUNT_OF(OPTIONS); i++)
            offer(&walking, OPTIONS[i], 0, 4);
        for (size_t i = 0; i < VS_COUNT_OF(COMBINATIONS); i++)
            offer(&walking, COMBINATIONS[i], 0, 4);
        begin_suite(&walking, "spellings");
        offer_spellings(&walking);
    }
    if (since(&walking, "1.12")) {
        begin_suite(&walking, "pairs");
        offer_pairs(&walking);
    }

    /* Older releases fail an assertion on these, which would cut every trial short. */
    unsigned flags = WORKLOAD_GRAPHS | (forgets_order ? WORKLOAD_SCOPE_PENDING : 0U);
    flags |= since(&walking, "1.13") ? WORKLOAD_SCOPE_PRESSURE : 0U;
    flags |= since(&walking, "2.8") ? WORKLOAD_SCOPE_FLUSH | WORKLOAD_POOL_FLUSH : 0U;
    flags |= since(&walking, "2.11") ? WORKLOAD_LENDERS_END : 0U;
    if (since(&walking, "1.9") && !trial_build_lacks_pools(release))
        offer_pools(&walking, "graphs", flags & ~(unsigned)WORKLOAD_POOL_FLUSH);
    if (since(&walking, "2.5"))
        offer_pools(&walking, "mem-pools", flags | WORKLOAD_MEM_POOLS);
    if (since(&walking, "2.8"))
        offer_pools(&walking, "lenders", flags | WORKLOAD_MEM_POOLS | WORKLOAD_ONLY_LENDERS);
}
