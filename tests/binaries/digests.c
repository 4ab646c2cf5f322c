/* The model gives what each release's binary gave, as recorded in digests.txt. */
#include <inttypes.h>

#include "base/arith.h"
#include "base/text.h"
#include "binaries/trial.h"
#include "support/tap.h"
#include "torch/traits.h"

typedef struct gathering {
    const char *release;
    const char *suite;
    uint64_t digest;
    vs_buffer lines;
} gathering;

static vs_release release;

static void end_suite(gathering *gathered, const char *next)
{
    if (gathered->suite)
        vs_buffer_printf(&gathered->lines, "%s %s %016" PRIx64 "\n", gathered->release,
                         gathered->suite, gathered->digest);
    gathered->suite = next;
    gathered->digest = 0;
}

static void gather(const trial *which, void *context)
{
    gathering *gathered = context;
    char model[32];
    outcome out;
    if (!gathered->suite || !vs_equal(gathered->suite, which->suite))
        end_suite(gathered, which->suite);
    (void)snprintf(model, sizeof model, "torch@%s", gathered->release);
    vs_trace *trace = workload_trace(&which->shape);
    trial defined = trial_while_defined(which, trace, 0, model);
    trial_run(&defined, trace, 0, model, &out);
    gathered->digest = vs_mix(gathered->digest, trial_digest(which, gathered->release, &out));
    vs_pass_result_clear(&out.result);
    vs_trace_free(trace);
}

static void read_recorded(vs_buffer *lines)
{
    char line[200];
    size_t length = strlen(release.name);
    FILE *file = fopen(source_path("tests/binaries/digests.txt"), "r");
    REQUIRE(file);
    while (fgets(line, sizeof line, file))
        if (vs_starts_with(line, release.name) && line[length] == ' ')
            vs_buffer_puts(lines, line);
    (void)fclose(file);
}

static void agrees_with_its_binary(void)
{
    vs_buffer recorded = {0};
    gathering gathered = {.release = release.name};
    read_recorded(&recorded);
    if (EXPECT_EQUAL(release.checked, recorded.count > 0) && !release.checked)
        tap_skip("its binary was not run");
    if (recorded.count > 0) {
        trials_visit(release.name, 0, gather, &gathered);
        end_suite(&gathered, NULL);
        EXPECT_TEXT(vs_buffer_text(&gathered.lines), vs_buffer_text(&recorded));
    }
    vs_buffer_clear(&gathered.lines);
    vs_buffer_clear(&recorded);
}

int main(void)
{
    for (size_t i = 0; vs_torch_release(i, &release); i++) {
        char name[64];
        (void)snprintf(name, sizeof name, "torch@%s agrees with its binary", release.name);
        tap_run(name, agrees_with_its_binary);
    }
    return tap_finish();
}
