#include "support/tap.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static unsigned tests_run;
static bool current_failed;
static const char *current_skip;

void tap_run(const char *name, void (*test)(void))
{
    current_failed = false;
    current_skip = NULL;
    test();
    printf("%sok %u - ", current_failed ? "not " : "", ++tests_run);
    for (; *name; name++)
        putchar(*name == '_' ? ' ' : *name);
    printf("%s%s\n", current_skip ? " # SKIP " : "", current_skip ? current_skip : "");
    (void)fflush(stdout);
}

void tap_skip(const char *reason)
{
    current_skip = reason;
}

void tap_comment(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    printf("# ");
    vprintf(format, arguments);
    printf("\n");
    va_end(arguments);
}

int tap_finish(void)
{
    printf("1..%u\n", tests_run);
    return EXIT_SUCCESS;
}

bool tap_expect(bool held, const char *what, const char *file, int line)
{
    if (!held)
        tap_comment("%s:%d: expected %s", file, line, what);
    current_failed |= !held;
    return held;
}

bool tap_expect_equal(uint64_t got, uint64_t want, const char *what, const char *file, int line)
{
    if (got != want)
        tap_comment("%s:%d: %s is %" PRIu64 ", should be %" PRIu64, file, line, what, got, want);
    current_failed |= got != want;
    return got == want;
}

bool tap_expect_text(const char *got, const char *want, bool whole, const char *file, int line)
{
    bool held = got && (whole ? strcmp(got, want) == 0 : strstr(got, want) != NULL);
    if (!held)
        tap_comment("%s:%d: \"%s\" should %s \"%s\"", file, line, got ? got : "(null)",
                    whole ? "be" : "contain", want);
    current_failed |= !held;
    return held;
}

void tap_bail(const char *why, const char *file, int line)
{
    printf("Bail out! %s:%d: %s\n", file, line, why);
    exit(EXIT_FAILURE);
}

const char *source_path(const char *relative)
{
    static char path[4096];
    const char *root = getenv("SOURCE_DIR");
    (void)snprintf(path, sizeof path, "%s/%s", root ? root : ".", relative);
    return path;
}

uint64_t random_below(uint64_t *seed, uint64_t bound)
{
    uint64_t value = *seed += UINT64_C(0x9e3779b97f4a7c15);
    value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
    return (value ^ value >> 31) % bound;
}
