/* Fitting a line to the timings of a driver call. */
#include "device/cuda/calibrate.h"
#include "support/tap.h"

static void points_on_a_line_give_that_line(void)
{
    vs_timing timings[] = {{VS_GIB / 4, 1500}, {VS_GIB, 3000}, {2 * VS_GIB, 5000}};
    vs_cost cost = vs_fit_cost(timings, 3);
    EXPECT_EQUAL(cost.fixed_ns, 1000);
    EXPECT_EQUAL(cost.per_gib_ns, 2000);
}

/* Weighted by 1 / time^2, the mean of 100 and 200 is (1/100 + 1/200) / (1/100^2 + 1/200^2). */
static void times_that_fall_with_size_give_a_flat_cost(void)
{
    vs_timing timings[] = {{VS_GIB, 200}, {2 * VS_GIB, 100}};
    vs_cost cost = vs_fit_cost(timings, 2);
    EXPECT_EQUAL(cost.fixed_ns, 120);
    EXPECT_EQUAL(cost.per_gib_ns, 0);
}

/* The line through both starts at -200. Through 0, the slope is (1/100 + 2/400) / (1/100^2 +
 * 4/400^2). */
static void the_fixed_cost_is_never_negative(void)
{
    vs_timing timings[] = {{VS_GIB, 100}, {2 * VS_GIB, 400}};
    vs_cost cost = vs_fit_cost(timings, 2);
    EXPECT_EQUAL(cost.fixed_ns, 0);
    EXPECT_EQUAL(cost.per_gib_ns, 120);
}

int main(void)
{
    RUN(points_on_a_line_give_that_line);
    RUN(times_that_fall_with_size_give_a_flat_cost);
    RUN(the_fixed_cost_is_never_negative);
    return tap_finish();
}
