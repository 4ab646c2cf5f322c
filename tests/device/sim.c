/* The simulated device, as a policy sees it. */
#include <stdlib.h>

#include "device/sim.h"
#include "support/tap.h"

static vs_driver driver;
static vs_error error;

static vs_device *open_device(uint64_t capacity, vs_order order, const vs_script *script)
{
    vs_sim_options options = {
        {80 * VS_GIB, capacity, 2 * VS_MIB}, .order = order, .script = script};
    vs_backend *backend;
    REQUIRE_OK(vs_profile_load(NULL, &options.profile, &error), &error);
    REQUIRE_OK(vs_sim_open(&options, &backend, &error), &error);
    vs_driver_init(&driver, backend, (vs_observer){0}, &error);
    return &driver.device;
}

static uint64_t allocate(vs_device *device, uint64_t size)
{
    uint64_t address;
    REQUIRE_OK(device->allocate(device, size, &address), &error);
    return address;
}

static void capacity_is_spent_in_whole_pages(void)
{
    vs_device *device = open_device(6 * VS_MIB, VS_ORDER_MODEL, NULL);
    uint64_t first = allocate(device, 2 * VS_MIB + 1);
    uint64_t address;
    EXPECT_EQUAL(device->available(device), 2 * VS_MIB);
    EXPECT_EQUAL(device->allocate(device, 2 * VS_MIB + 1, &address), VS_DEVICE_FULL);
    EXPECT_EQUAL(device->free(device, first), VS_OK);
    EXPECT_EQUAL(device->allocate(device, 6 * VS_MIB, &address), VS_OK);
    EXPECT_EQUAL(driver.counts.allocs, 2);
    EXPECT_EQUAL(driver.counts.frees, 1);
    EXPECT_EQUAL(driver.fault, VS_OK);
    vs_driver_close(&driver);
}

static void small_requests_share_a_page(void)
{
    vs_device *device = open_device(0, VS_ORDER_MODEL, NULL);
    uint64_t first = allocate(device, 1);
    uint64_t second = allocate(device, VS_MIB);
    EXPECT_EQUAL(second - first, 512);
    EXPECT_EQUAL(driver.counts.held, VS_MIB + 1);
    EXPECT_EQUAL(driver.counts.used, 2 * VS_MIB);
    EXPECT_EQUAL(device->free(device, first), VS_OK);
    EXPECT_EQUAL(driver.counts.used, 2 * VS_MIB);
    EXPECT_EQUAL(device->free(device, second), VS_OK);
    EXPECT_EQUAL(driver.counts.used, 0);
    vs_driver_close(&driver);
}

static void expect_real_answers(const char *path)
{
    enum {
        CALLS = 2000
    };
    vs_device *device = open_device(0, VS_ORDER_MODEL, NULL);
    FILE *answers = fopen(source_path(path), "r");
    REQUIRE(answers);
    uint64_t blocks[CALLS] = {0};
    size_t allocations = 0;
    size_t calls = 0;
    for (char line[200]; calls < CALLS && fgets(line, sizeof line, answers);) {
        if (*line == '#')
            continue;
        char *rest = line + 1;
        uint64_t subject = strtoull(rest, &rest, 10);
        uint64_t offset = strtoull(rest, &rest, 10);
        if (*line == 'a')
            blocks[allocations++] = allocate(device, subject);
        else
            REQUIRE_OK(device->free(device, blocks[subject]), &error);
        if ((*line == 'a' && !EXPECT_EQUAL(blocks[allocations - 1] % (32 * VS_MIB), offset)) ||
            !EXPECT_EQUAL(driver.counts.used, strtoull(rest, NULL, 10) * VS_MIB))
            break;
        calls++;
    }
    EXPECT_EQUAL(calls, CALLS);
    (void)fclose(answers);
    vs_driver_close(&driver);
}

static void requests_go_where_a_real_driver_put_them(void)
{
    expect_real_answers("tests/device/answers/small.txt");
    expect_real_answers("tests/device/answers/large.txt");
}

static void ranges_descend_and_fill_upwards(void)
{
    vs_device *device = open_device(0, VS_ORDER_MODEL, NULL);
    uint64_t first = allocate(device, 26 * VS_MIB);
    EXPECT_EQUAL(allocate(device, 2 * VS_MIB), first + 26 * VS_MIB);
    EXPECT_EQUAL(allocate(device, 40 * VS_MIB), first - 64 * VS_MIB);
    vs_driver_close(&driver);
}

static void the_pure_orders_go_one_way(void)
{
    for (vs_order order = VS_ORDER_DESCENDING; order <= VS_ORDER_ASCENDING; order++) {
        vs_device *device = open_device(0, order, NULL);
        uint64_t first = allocate(device, 20 * VS_MIB);
        EXPECT_EQUAL(device->free(device, first), VS_OK);
        uint64_t second = allocate(device, 2 * VS_MIB);
        EXPECT(order == VS_ORDER_ASCENDING ? second > first : second < first);
        vs_driver_close(&driver);
    }
}

static void recorded_addresses_last_until_a_request_differs(void)
{
    const uint64_t base = UINT64_C(0x7000) << 32;
    vs_scripted_call calls[] = {{VS_CALL_ALLOCATE, base, 20 * VS_MIB},
                                {VS_CALL_ALLOCATE, base + VS_GIB, 2 * VS_MIB},
                                {VS_CALL_ALLOCATE, base + 2 * VS_GIB, 2 * VS_MIB}};
    vs_device *device = open_device(0, VS_ORDER_MODEL, &(vs_script){calls, 3, 3});
    EXPECT_EQUAL(allocate(device, 20 * VS_MIB), base);
    EXPECT_EQUAL(allocate(device, 4 * VS_MIB), base + 20 * VS_MIB); /* the rest of its range */
    EXPECT_EQUAL(allocate(device, 2 * VS_MIB), base + 24 * VS_MIB);
    EXPECT_EQUAL(allocate(device, 20 * VS_MIB), base - 32 * VS_MIB);
    vs_driver_close(&driver);
}

static void mapped_pages_count_and_reservations_do_not(void)
{
    const uint64_t page = 20 * VS_MIB;
    vs_device *device = open_device(3 * page, VS_ORDER_MODEL, NULL);
    uint64_t base;
    REQUIRE_OK(device->reserve(device, 100 * page, &base), &error);
    EXPECT_EQUAL(device->map(device, base, 4 * page, page), VS_DEVICE_FULL);
    EXPECT_EQUAL(device->map(device, base, 3 * page, page), VS_OK);
    EXPECT_EQUAL(device->unmap(device, base + page, page), VS_OK);
    EXPECT_EQUAL(device->wait(device, NULL, 0), VS_OK);
    EXPECT_EQUAL(driver.counts.held, 2 * page);
    EXPECT_EQUAL(driver.counts.peak_used, 3 * page);
    EXPECT_EQUAL(driver.counts.waits, 1);
    EXPECT(driver.counts.nanoseconds > 0);
    vs_driver_close(&driver);
}

static void expect_refusal(vs_status status, const char *part)
{
    EXPECT_EQUAL(status, VS_POLICY_FAULT);
    EXPECT_CONTAINS(error.message, part);
}

static void calls_that_make_no_sense_are_refused(void)
{
    const uint64_t page = 2 * VS_MIB;
    vs_device *device = open_device(0, VS_ORDER_MODEL, NULL);
    uint64_t base;
    REQUIRE_OK(device->reserve(device, 4 * page, &base), &error);
    REQUIRE_OK(device->map(device, base, page, page), &error);
    expect_refusal(device->free(device, allocate(device, page) + 1), "not allocated");
    expect_refusal(device->map(device, base, page, page), "mapped already");
    expect_refusal(device->map(device, base + 3 * page, 2 * page, page), "not reserved");
    expect_refusal(device->map(device, base + page, page + 1, page), "whole pages");
    expect_refusal(device->unmap(device, base, 2 * page), "not mapped");
    expect_refusal(device->release(device, base), "still mapped");
    EXPECT_EQUAL(device->allocate(device, UINT64_MAX, &base), VS_DEVICE_FULL);
    vs_driver_close(&driver);
}

int main(void)
{
    RUN(capacity_is_spent_in_whole_pages);
    RUN(small_requests_share_a_page);
    RUN(requests_go_where_a_real_driver_put_them);
    RUN(ranges_descend_and_fill_upwards);
    RUN(the_pure_orders_go_one_way);
    RUN(recorded_addresses_last_until_a_request_differs);
    RUN(mapped_pages_count_and_reservations_do_not);
    RUN(calls_that_make_no_sense_are_refused);
    return tap_finish();
}
