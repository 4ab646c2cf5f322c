/* The device's and the checker's rules for pages that appear at a second address. */
#include "device/sim.h"
#include "replay/checker.h"
#include "support/tap.h"

#define PAGE (2 * VS_MIB)

static vs_error error;
static vs_driver driver;
static vs_checker checker;
static vs_device *const device = &driver.device;

/* `home` has three pages; `view` shows the third and then the first. */
static uint64_t home;
static uint64_t view;

static vs_status check_call(void *context, const vs_call *call)
{
    return vs_checker_call(context, call);
}

static void start(void)
{
    static uint64_t streams[] = {0, 7};
    static vs_pool_info pools[2];
    static const vs_gpu gpu = {.streams = {streams, 2}, .pools = {pools, 2}};
    vs_sim_options options = {{VS_GIB, 3 * PAGE, PAGE}};
    vs_backend *backend;
    REQUIRE_OK(vs_sim_open(&options, &backend, &error), &error);
    vs_driver_init(&driver, backend, (vs_observer){&checker, check_call}, &error);
    checker = (vs_checker){&driver, &gpu, &error, true};
    REQUIRE(vs_checker_init(&checker));
    REQUIRE_OK(device->reserve(device, 4 * PAGE, &home), &error);
    REQUIRE_OK(device->map(device, home, 3 * PAGE, PAGE), &error);
    REQUIRE_OK(device->reserve(device, 3 * PAGE, &view), &error);
    REQUIRE_OK(device->alias(device, view, PAGE, home + 2 * PAGE), &error);
    REQUIRE_OK(device->alias(device, view + PAGE, PAGE, home), &error);
}

static void stop(void)
{
    vs_checker_clear(&checker);
    vs_driver_close(&driver);
}

static vs_status occupy(uint64_t address, uint64_t size, uint16_t stream)
{
    return vs_checker_occupy(&checker, (vs_span){address, size},
                             &(vs_allocation){.size = size, .stream = stream});
}

static void expect_fault(vs_status status, const char *part)
{
    EXPECT(status == VS_POLICY_FAULT);
    EXPECT_CONTAINS(error.message, part);
}

static void an_alias_takes_no_memory(void)
{
    start();
    EXPECT_EQUAL(driver.counts.peak_used, 3 * PAGE);
    EXPECT(device->unmap(device, view, PAGE) == VS_OK);
    EXPECT(device->unmap(device, home + 2 * PAGE, PAGE) == VS_OK);
    EXPECT_EQUAL(driver.counts.used, 2 * PAGE);
    EXPECT_EQUAL(driver.counts.frees, 2);
    stop();
}

static void the_device_refuses_what_makes_no_sense(void)
{
    start();
    expect_fault(device->alias(device, view + 2 * PAGE, PAGE, home + 3 * PAGE),
                 "other than mapped");
    expect_fault(device->alias(device, view + 2 * PAGE, PAGE, view), "other than mapped");
    expect_fault(device->alias(device, view + 2 * PAGE, PAGE, home + 512), "other than mapped");
    expect_fault(device->alias(device, view, PAGE, home), "mapped already");
    expect_fault(device->map(device, view, PAGE, PAGE), "mapped already");
    expect_fault(device->unmap(device, view, 2 * PAGE), "not mapped");
    expect_fault(device->unmap(device, home, PAGE), "still have an alias");
    expect_fault(device->release(device, view), "still mapped");
    stop();
}

static void blocks_overlap_by_their_pages(void)
{
    start();
    expect_fault(occupy(view, 2 * PAGE + 1, 0), "outside the memory");
    EXPECT(occupy(view, PAGE + 512, 0) == VS_OK);
    EXPECT(occupy(home + 512, 2 * PAGE - 512, 0) == VS_OK);
    expect_fault(occupy(home, 512, 0), "overlaps one that is live");
    expect_fault(occupy(home + 3 * PAGE - 512, 512, 0), "overlaps one that is live");
    vs_checker_vacate(&checker, (vs_span){view, PAGE + 512}, 0);
    expect_fault(occupy(home, 512, 1), "may still use");
    EXPECT(occupy(home, 512, 0) == VS_OK && occupy(home + 2 * PAGE, PAGE, 0) == VS_OK);
    stop();
}

static void an_alias_stays_while_a_block_is_at_it(void)
{
    start();
    EXPECT(occupy(home + 2 * PAGE, PAGE, 0) == VS_OK && occupy(view + PAGE, 512, 0) == VS_OK);
    EXPECT(device->unmap(device, view, PAGE) == VS_OK);
    expect_fault(device->unmap(device, view + PAGE, PAGE), "while part of it was in use");
    stop();
}

int main(void)
{
    RUN(an_alias_takes_no_memory);
    RUN(the_device_refuses_what_makes_no_sense);
    RUN(blocks_overlap_by_their_pages);
    RUN(an_alias_stays_while_a_block_is_at_it);
    return tap_finish();
}
