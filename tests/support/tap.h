/* TAP for C tests. A test is a function; it passes if none of its expectations fails.
 *
 *     int main(void)
 *     {
 *         RUN(splits_at_the_low_end);
 *         return tap_finish();
 *     }
 */
#ifndef VS_TESTS_TAP_H
#define VS_TESTS_TAP_H

#include <vramsim.h>

#define RUN(test) tap_run(#test, test)

/* Each is true if it held. */
#define EXPECT(condition) tap_expect(condition, #condition, __FILE__, __LINE__)
#define EXPECT_EQUAL(got, want) \
    tap_expect_equal((uint64_t)(got), (uint64_t)(want), #got, __FILE__, __LINE__)
#define EXPECT_TEXT(got, want) tap_expect_text(got, want, true, __FILE__, __LINE__)
#define EXPECT_CONTAINS(got, part) tap_expect_text(got, part, false, __FILE__, __LINE__)

/* For what the rest of a test depends on: these end the program if they fail. */
#define REQUIRE(condition) ((condition) ? (void)0 : tap_bail(#condition, __FILE__, __LINE__))
#define REQUIRE_OK(call, error) \
    ((call) == VS_OK ? (void)0 : tap_bail((error)->message, __FILE__, __LINE__))

void tap_run(const char *name, void (*test)(void));

/* Marks the current test as skipped; it should then return. */
void tap_skip(const char *reason);
VS_PRINTF(1, 2) void tap_comment(const char *format, ...);
int tap_finish(void);

bool tap_expect(bool held, const char *what, const char *file, int line);
bool tap_expect_equal(uint64_t got, uint64_t want, const char *what, const char *file, int line);
bool tap_expect_text(const char *got, const char *want, bool whole, const char *file, int line);
_Noreturn void tap_bail(const char *why, const char *file, int line);

/* The path of a file in the source tree. Valid until the next call. */
const char *source_path(const char *relative);

/* A seeded generator (SplitMix64): a number below `bound`. */
uint64_t random_below(uint64_t *seed, uint64_t bound);

#endif
