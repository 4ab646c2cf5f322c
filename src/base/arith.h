/* Arithmetic on sizes. */
#ifndef VS_BASE_ARITH_H
#define VS_BASE_ARITH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define VS_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define VS_CACHE_LINE 64 /* bytes */

#define VS_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* For the few functions on the path of every request that compilers would leave as calls. */
#define VS_ALWAYS_INLINE inline __attribute__((always_inline))

/* The structure of `type` whose `member` is at `pointer`. */
#define VS_OWNER(pointer, type, member) ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

static inline uint64_t vs_min(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t vs_max(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static inline uint64_t vs_round_down(uint64_t size, uint64_t step)
{
    return size - size % step;
}

/* Cannot overflow while both are at most 2^63, which VS_SIZE_LIMIT ensures for sizes. */
static inline uint64_t vs_round_up(uint64_t size, uint64_t step)
{
    return vs_round_down(size + step - 1, step);
}

/* Sticks at UINT64_MAX instead of wrapping. */
static inline uint64_t vs_add_saturating(uint64_t a, uint64_t b)
{
    uint64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? UINT64_MAX : sum;
}

/* `size` and `percent` of it more, rounded down. Sticks at UINT64_MAX. */
static inline uint64_t vs_plus_percent(uint64_t size, uint64_t percent)
{
    uint64_t more;
    if (__builtin_mul_overflow(size, percent, &more))
        return UINT64_MAX;
    return vs_add_saturating(size, more / 100);
}

/* The reverse, also rounded down. */
static inline uint64_t vs_less_percent(uint64_t size, uint64_t percent)
{
    uint64_t whole = 100 + vs_min(percent, UINT32_MAX);
    return size / whole * 100 + size % whole * 100 / whole;
}

/* Sticks at 0 instead of wrapping. */
static inline uint64_t vs_subtract_saturating(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

/* `after` less `before`. Each is capped at 2^60, so that a few changes can be added up. */
static inline int64_t vs_signed_change(uint64_t before, uint64_t after)
{
    const uint64_t cap = UINT64_C(1) << 60;
    return (int64_t)vs_min(after, cap) - (int64_t)vs_min(before, cap);
}

static inline uint64_t vs_magnitude(int64_t change)
{
    return change < 0 ? 0 - (uint64_t)change : (uint64_t)change;
}

/* `value` must not be 0. */
static inline unsigned vs_floor_log2(uint64_t value)
{
    return 63U ^ (unsigned)__builtin_clzll(value);
}

static inline bool vs_is_power_of_two(uint64_t value)
{
    return value != 0 && (value & (value - 1)) == 0;
}

/* -1, 0 or 1, for qsort. */
static inline int vs_compare(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

/* Folds `value` into a running hash. The same on every host; run digests depend on it. */
static inline uint64_t vs_mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ (hash >> 29);
}

#endif
