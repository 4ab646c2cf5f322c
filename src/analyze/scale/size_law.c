/* A tensor's size is a product of its dimensions, so most laws show to the byte, even in two
 * samples. Any other gets a range. Only + - * / are used, which give the same on every host. */
#include "analyze/scale/size_law.h"

#include <math.h>

#include "base/arith.h"

enum {
    LARGEST_STRIDE = 256,
    LARGEST_OFFSET = 2, /* of a dimension that is squared, such as a side less its border */
    /* An offset is believed if the smallest value is this many times as large. Between small
     * values, nearly any ratio of sizes has an offset that explains it. */
    VALUE_PER_OFFSET = 8
};

/* The shares of the last sample above which a higher power counts, and may be all that there is. */
#define NOTABLE_SHARE 0.1
#define LARGE_SHARE 0.25

static double raised(double base, unsigned power)
{
    double result = 1;
    while (power-- > 0)
        result *= base;
    return result;
}

static double evaluate(const vs_polynomial *polynomial, double x)
{
    double sum = 0;
    for (unsigned power = VS_MOST_POWER + 1; power-- > 0;)
        sum = sum * x + polynomial->terms[power];
    return sum;
}

static uint64_t dimension(const vs_size_law *law, uint64_t value)
{
    int64_t shifted = (int64_t)value + law->offset;
    return shifted > 0 ? ((uint64_t)shifted + law->stride - 1) / law->stride : 0;
}

static vs_size_law exact_law(vs_polynomial polynomial, unsigned power)
{
    return (vs_size_law){{polynomial, polynomial, polynomial}, 0, 1, power, true};
}

static vs_polynomial power_through(vs_size_sample sample, unsigned power)
{
    vs_polynomial polynomial = {0};
    polynomial.terms[power] = (double)sample.size / raised((double)sample.value, power);
    return polynomial;
}

/* Exact laws */

/* Whether each size is the same whole multiple of a power of the dimension. */
static bool fit_product(const vs_size_sample *samples, size_t count, vs_size_law shape,
                        vs_size_law *law)
{
    uint64_t factor = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t rest = samples[i].size;
        uint64_t length = dimension(&shape, samples[i].value);
        for (unsigned power = 0; power < shape.power; power++) {
            if (length == 0 || rest % length != 0)
                return false;
            rest /= length;
        }
        if (i > 0 && rest != factor)
            return false;
        factor = rest;
    }
    *law = exact_law(power_through((vs_size_sample){1, factor}, shape.power), shape.power);
    law->offset = shape.offset;
    law->stride = shape.stride;
    return true;
}

static bool fit_any_power(const vs_size_sample *samples, size_t count, int64_t offset,
                          uint64_t stride, vs_size_law *law)
{
    vs_size_law shape = {.offset = offset, .stride = stride};
    if (vs_magnitude(offset) > samples[0].value / VALUE_PER_OFFSET)
        return false;
    for (; shape.power <= VS_MOST_POWER; shape.power++) {
        if (fit_product(samples, count, shape, law))
            return true;
    }
    return false;
}

/* The sum of two consecutive powers that passes through both samples. */
static vs_polynomial two_powers_through(vs_size_sample first, vs_size_sample last, unsigned lower)
{
    double start = power_through(first, lower).terms[lower];
    double slope =
        (power_through(last, lower).terms[lower] - start) / (double)(last.value - first.value);
    vs_polynomial polynomial = {0};
    polynomial.terms[lower] = start - slope * (double)first.value;
    polynomial.terms[lower + 1] = slope;
    return polynomial;
}

/* An offset is the labels' length - 1, or a prompt with the tokens made so far. A stride is that of
 * a convolution, or the multiple that a length is padded to. */
static bool fit_exactly(const vs_size_sample *samples, size_t count, vs_size_law *law)
{
    if (fit_any_power(samples, count, 0, 1, law))
        return true;
    vs_polynomial line = two_powers_through(samples[0], samples[count - 1], 0);
    if (line.terms[1] > 0 && fabs(line.terms[0]) < line.terms[1] * (double)samples[0].value &&
        fit_any_power(samples, count, llround(line.terms[0] / line.terms[1]), 1, law))
        return true;
    for (int64_t offset = -LARGEST_OFFSET; offset <= LARGEST_OFFSET; offset++) {
        if (fit_any_power(samples, count, offset, 1, law))
            return true;
    }
    for (uint64_t stride = 2; stride <= LARGEST_STRIDE && stride < samples[0].value; stride *= 2) {
        if (fit_any_power(samples, count, 0, stride, law))
            return true;
    }
    return false;
}

/* Other laws */

/* The most bytes by which the polynomial misses a sample. */
static double worst_miss(const vs_polynomial *polynomial, const vs_size_sample *samples,
                         size_t count)
{
    double worst = 0;
    for (size_t i = 0; i < count; i++) {
        double size = evaluate(polynomial, (double)samples[i].value);
        worst = fmax(worst, fabs(size - (double)samples[i].size));
    }
    return worst;
}

static vs_polynomial parabola_through(vs_size_sample first, vs_size_sample middle,
                                      vs_size_sample last)
{
    vs_polynomial line = two_powers_through(first, last, 0);
    double low = (double)first.value;
    double high = (double)last.value;
    double x = (double)middle.value;
    double bend = ((double)middle.size - evaluate(&line, x)) / ((x - low) * (x - high));
    return (vs_polynomial){
        {line.terms[0] + bend * low * high, line.terms[1] - bend * (low + high), bend}};
}

/* The growth from the first sample to the last lies between the powers `lower` and `lower` + 1. */
static vs_size_law law_between(vs_size_sample first, vs_size_sample last, unsigned lower)
{
    vs_polynomial both = two_powers_through(first, last, lower);
    vs_polynomial steep = power_through(last, lower + 1);
    vs_polynomial gentle = lower ? power_through(last, lower) : both;
    double share = both.terms[lower + 1] / steep.terms[lower + 1];
    bool is_steeper = lower == 0 || share >= NOTABLE_SHARE;
    return (vs_size_law){.estimates = {[VS_ESTIMATE_BEST] = is_steeper ? both : gentle,
                                       [VS_ESTIMATE_LOW] = gentle,
                                       [VS_ESTIMATE_HIGH] = share >= LARGE_SHARE ? steep : both},
                         .stride = 1,
                         .power = lower + is_steeper};
}

/* A sample in between confirms a law, or shows a parabola. One with a negative term is not
 * believed: a jump in a workspace or in padding gives those. */
static void use_middle(const vs_size_sample *samples, size_t count, unsigned lower,
                       vs_size_law *law)
{
    vs_polynomial both = two_powers_through(samples[0], samples[count - 1], lower);
    vs_polynomial line = two_powers_through(samples[0], samples[count - 1], 0);
    vs_polynomial parabola = parabola_through(samples[0], samples[count / 2], samples[count - 1]);
    if (worst_miss(&line, samples, count) < 1) {
        *law = exact_law(line, 1);
    } else if (worst_miss(&both, samples, count) < 1) {
        *law = exact_law(both, lower + 1);
    } else if (parabola.terms[0] > -1 && parabola.terms[1] > -1 && parabola.terms[2] > 0) {
        law->estimates[VS_ESTIMATE_BEST] = parabola;
        law->power = 2;
    }
}

bool vs_fit_size_law(const vs_size_sample *samples, size_t count, vs_size_law *law)
{
    vs_size_sample first = samples[0];
    vs_size_sample last = samples[count - 1];
    if (fit_exactly(samples, count, law))
        return true;
    for (unsigned lower = 0; last.size > first.size && lower < VS_MOST_POWER; lower++) {
        if (two_powers_through(first, last, lower).terms[lower] < 0)
            continue;
        *law = law_between(first, last, lower);
        if (count > 2)
            use_middle(samples, count, lower, law);
        return true;
    }
    return false;
}

vs_size_law vs_guess_size_law(vs_size_sample sample, unsigned power, double excess)
{
    vs_size_law law = exact_law(power_through(sample, power), power);
    law.is_exact = false;
    law.estimates[VS_ESTIMATE_LOW] = power_through(sample, 0);
    law.estimates[VS_ESTIMATE_HIGH].terms[power] *= excess;
    law.estimates[VS_ESTIMATE_HIGH].terms[0] -= (excess - 1) * (double)sample.size;
    return law;
}

/* The estimates cross at the last sample, so their order is found anew for each value. */
uint64_t vs_size_at(const vs_size_law *law, vs_estimate estimate, uint64_t value)
{
    double x = (double)dimension(law, value);
    double size = evaluate(&law->estimates[VS_ESTIMATE_BEST], x);
    for (int other = 0; estimate != VS_ESTIMATE_BEST && other < VS_ESTIMATE_COUNT; other++) {
        double bound = evaluate(&law->estimates[other], x);
        size = estimate == VS_ESTIMATE_LOW ? fmin(size, bound) : fmax(size, bound);
    }
    return (uint64_t)llround(fmin(fmax(size, 1), (double)VS_SCALE_MOST_BYTES + 1));
}
