/* Each container against a plain array that does the same job slowly. */
#include <string.h>

#include "base/array.h"
#include "base/intern.h"
#include "base/map.h"
#include "base/spans.h"
#include "blocks/free_set.h"
#include "support/tap.h"

enum {
    KEYS = 200,
    STEPS = 20000
};

static int first_present(const bool *present, int from, int step)
{
    while (from >= 0 && from < KEYS && !present[from])
        from += step;
    return from >= 0 && from < KEYS ? from : -1;
}

static int key_of(const vs_node *node)
{
    return node ? (int)node->key : -1;
}

static void a_tree_finds_the_nearest_keys(void)
{
    vs_tree tree = {0};
    vs_node nodes[KEYS];
    bool present[KEYS] = {false};
    uint64_t seed = 1;
    for (int step = 0; step < STEPS; step++) {
        int key = (int)random_below(&seed, KEYS);
        present[key] = !present[key];
        if (present[key]) {
            nodes[key] = (vs_node){.key = (uint64_t)key};
            vs_tree_insert(&tree, &nodes[key]);
            REQUIRE(key_of(vs_tree_next(&nodes[key])) == first_present(present, key + 1, 1));
        } else {
            vs_tree_remove(&tree, &nodes[key]);
        }
        int probe = (int)random_below(&seed, KEYS);
        REQUIRE(key_of(vs_tree_at_least(&tree, (uint64_t)probe)) ==
                first_present(present, probe, 1));
        REQUIRE(key_of(vs_tree_at_most(&tree, (uint64_t)probe)) ==
                first_present(present, probe, -1));
    }
}

static void a_tree_of_ascending_keys_stays_shallow(void)
{
    const size_t count = 1 << 16;
    vs_node *nodes = calloc(count, sizeof *nodes);
    REQUIRE(nodes);
    vs_tree tree = {0};
    for (size_t i = 0; i < count; i++) {
        nodes[i].key = i * 2 * VS_MIB;
        vs_tree_insert(&tree, &nodes[i]);
    }
    uint64_t deepest = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t depth = 0;
        for (const vs_node *node = &nodes[i]; node; node = node->parent)
            depth++;
        deepest = vs_max(deepest, depth);
    }
    EXPECT(deepest <= 4 * 16);
    free(nodes);
}

static void a_map_keeps_keys_through_removals(void)
{
    vs_map map = {0};
    uint32_t values[KEYS];
    memset(values, 0xff, sizeof values);
    uint64_t seed = 2;
    for (uint32_t step = 0; step < STEPS; step++) {
        uint64_t index = random_below(&seed, KEYS);
        uint64_t key = index << 32;
        REQUIRE(vs_map_get(&map, key) == values[index]);
        if (random_below(&seed, 2)) {
            REQUIRE(vs_map_put(&map, key, step));
            values[index] = step;
        } else {
            REQUIRE(vs_map_take(&map, key) == values[index]);
            values[index] = VS_NONE;
        }
    }
    vs_map_clear(&map);
}

/* The smallest run of at least `size` present keys, and of those the lowest. */
static vs_span best_run(const bool *present, uint64_t size)
{
    vs_span best = {0, 0};
    for (uint64_t start = 0, end = 0; start < KEYS; start = ++end) {
        while (end < KEYS && present[end])
            end++;
        if (end - start >= size && (best.size == 0 || end - start < best.size))
            best = (vs_span){start, end - start};
    }
    return best;
}

static void spans_join_and_split(void)
{
    vs_spans spans = {0};
    bool present[KEYS] = {false};
    uint64_t seed = 3;
    for (int step = 0; step < STEPS; step++) {
        vs_span span = {random_below(&seed, KEYS - 8), 1 + random_below(&seed, 8)};
        bool overlaps = memchr(present + span.address, true, span.size) != NULL;
        bool covered = memchr(present + span.address, false, span.size) == NULL;
        REQUIRE(vs_spans_overlap(&spans, span) == overlaps);
        REQUIRE(vs_spans_cover(&spans, span) == covered);
        REQUIRE(overlaps ? vs_spans_remove(&spans, span) : vs_spans_add(&spans, span));
        memset(present + span.address, !overlaps, span.size);

        vs_span found = vs_spans_best_fit(&spans, span.size);
        vs_span expected = best_run(present, span.size);
        REQUIRE(found.address == expected.address && found.size == expected.size);
    }
    vs_spans_clear(&spans);
}

static vs_block *smallest_fit(vs_block *blocks, const bool *present, uint64_t size)
{
    vs_block *best = NULL;
    for (int i = 0; i < KEYS; i++) {
        if (present[i] && blocks[i].size >= size && (!best || blocks[i].size < best->size))
            best = &blocks[i];
    }
    return best;
}

/* Few sizes, so that there are ties, from below the first bin to above the last. */
static uint64_t random_size(uint64_t *seed)
{
    return (UINT64_C(1) << 7 * random_below(seed, 8)) + random_below(seed, 4);
}

static void a_free_set_gives_the_best_fit_and_breaks_ties(void)
{
    static vs_free_set set;
    static vs_block blocks[KEYS];
    bool present[KEYS] = {false};
    uint64_t seed = 4;
    for (int step = 0; step < STEPS; step++) {
        uint64_t index = random_below(&seed, KEYS);
        present[index] = !present[index];
        if (present[index]) {
            blocks[index].size = random_size(&seed);
            vs_free_set_insert(&set, &blocks[index], index);
        } else {
            vs_free_set_remove(&set, &blocks[index]);
        }
        uint64_t size = random_size(&seed);
        REQUIRE(vs_free_set_best_fit(&set, size) == smallest_fit(blocks, present, size));
    }
    vs_free_set_clear(&set);
}

/* By hand: 3,000 blocks in one bin, of 30 sizes, which arrive in a scrambled order. */
static void a_crowded_bin_stays_in_order_both_ways(void)
{
    enum {
        COUNT = 3000,
        PER_SIZE = 100,
        COPRIME_STRIDE = 1237
    };
    static vs_free_set set;
    static vs_block blocks[COUNT];
    for (size_t step = 0; step < COUNT; step++) {
        size_t index = step * COPRIME_STRIDE % COUNT;
        blocks[index].size = VS_GIB + index / PER_SIZE;
        vs_free_set_insert(&set, &blocks[index], index % PER_SIZE);
    }
    for (size_t index = 1; index < COUNT; index += 2)
        vs_free_set_remove(&set, &blocks[index]);

    for (size_t index = 0; index < COUNT; index += 2) {
        const vs_block *block = &blocks[index];
        REQUIRE(vs_free_set_next(&set, block) == (index + 2 < COUNT ? block + 2 : NULL));
        REQUIRE(vs_free_set_previous(&set, block) == (index > 0 ? block - 2 : NULL));
        REQUIRE(vs_free_set_best_fit(&set, block->size) == block - index % PER_SIZE);
    }
    EXPECT(vs_free_set_last(&set) == &blocks[COUNT - 2]);
    EXPECT(vs_free_set_best_fit(&set, VS_GIB + COUNT / PER_SIZE) == NULL);
    vs_free_set_clear(&set);
}

static void interning_numbers_texts_by_first_appearance(void)
{
    vs_interner table = {0};
    char text[16];
    for (uint32_t round = 0; round < 2; round++) {
        for (uint32_t i = 0; i < 1000; i++) {
            int length = snprintf(text, sizeof text, "%u", i);
            REQUIRE(vs_intern(&table, text, (size_t)length) == i);
        }
    }
    EXPECT_TEXT(vs_interned_bytes(&table, 321), "321");
    EXPECT_EQUAL(vs_intern_find(&table, "1000", 4), VS_NONE);
    vs_interner_clear(&table);
}

static void an_array_refuses_a_size_that_overflows(void)
{
    VS_ARRAY(uint64_t) array = {0};
    REQUIRE(VS_PUSH(&array, 7));
    EXPECT(!VS_RESERVE(&array, SIZE_MAX / 4));
    EXPECT(!VS_RESERVE(&array, SIZE_MAX));
    EXPECT(array.items && array.items[0] == 7);
    free(array.items);
}

int main(void)
{
    RUN(a_tree_finds_the_nearest_keys);
    RUN(a_tree_of_ascending_keys_stays_shallow);
    RUN(a_map_keeps_keys_through_removals);
    RUN(spans_join_and_split);
    RUN(a_free_set_gives_the_best_fit_and_breaks_ties);
    RUN(a_crowded_bin_stays_in_order_both_ways);
    RUN(interning_numbers_texts_by_first_appearance);
    RUN(an_array_refuses_a_size_that_overflows);
    return tap_finish();
}
