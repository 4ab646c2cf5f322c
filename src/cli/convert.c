#include <unistd.h>

#include "base/arith.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/target.h"

static const vs_flag flag_to = {"to", 0, "FORMAT",
                                "text, binary, snapshot or speedscope; default by name"};
static const vs_flag flag_anonymize = {"anonymize", 0, NULL, "drop paths, names and notes"};

static const char *const TARGET_NAMES[] = {"text", "binary", "snapshot", "speedscope", NULL};

static vs_status check_simulation(vs_cli *cli, vs_target chosen)
{
    static const vs_flag *const simulating[] = {&vs_flag_policy, VS_LIMIT_FLAGS};
    for (size_t i = 0; chosen != VS_TARGET_SNAPSHOT && i < VS_COUNT_OF(simulating); i++) {
        if (vs_cli_has(cli, simulating[i]))
            return vs_cli_usage(cli,
                                "--%s is for the snapshot of a simulated run, not a %s trace; name "
                                "the output NAME.pickle",
                                simulating[i]->name, TARGET_NAMES[chosen]);
    }
    if (chosen == VS_TARGET_SNAPSHOT && vs_cli_count(cli, &vs_flag_policy) != 1)
        return vs_cli_usage(cli, "a snapshot shows one simulated run, so it needs one policy, "
                                 "such as -p recorded");
    return VS_OK;
}

static vs_status choose_target(vs_cli *cli, const char *output, vs_target *chosen)
{
    size_t index = vs_target_by_name(output, vs_cli_has(cli, &vs_flag_policy) ? VS_TARGET_SNAPSHOT
                                                                              : VS_TARGET_TEXT);
    if (vs_cli_has(cli, &flag_to))
        VS_TRY(vs_cli_choose(cli, &flag_to, vs_cli_value(cli, &flag_to), TARGET_NAMES, &index));
    *chosen = (vs_target)index;
    if (*chosen == VS_TARGET_UNWRITABLE)
        return vs_cli_usage(cli,
                            "%s: convert writes text (.trace), binary (.vst, which is compressed), "
                            "a snapshot (.pickle) or a call tree (.speedscope.json); choose one of "
                            "those names, or use --to",
                            output);
    if ((*chosen == VS_TARGET_BINARY || *chosen == VS_TARGET_SNAPSHOT) && vs_equal(output, "-") &&
        isatty(STDOUT_FILENO))
        return vs_cli_usage(cli, "the output is not text; send it to a file or a pipe");
    return check_simulation(cli, *chosen);
}

static vs_status deliver(vs_cli *cli, const char *output, const vs_written_trace *written)
{
    if (written->oom)
        vs_cli_note("the simulated run is out of memory; the snapshot ends there");
    if (vs_equal(output, "-") || vs_equal(output, "/dev/stdout"))
        return vs_cli_write(cli, &(vs_buffer){written->bytes, written->size});
    vs_document *document;
    VS_TRY(vs_replace_file(output, written->bytes, written->size, &cli->error));
    VS_TRY(vs_conversion_document(written, cli->operands.items[0], output, &document, &cli->error));
    return vs_cli_print(cli, document, VS_OK);
}

static vs_status run(vs_cli *cli)
{
    const char *output = cli->operands.items[1];
    vs_target chosen = VS_TARGET_TEXT;
    VS_TRY(choose_target(cli, output, &chosen));
    VS_TRY(vs_cli_protect_inputs(cli, 1, output));
    vs_convert_options options = {(vs_trace_form)chosen, vs_cli_has(cli, &flag_anonymize)};
    vs_written_trace written;
    cli->batch.input_count = 1;
    VS_TRY(vs_convert(&cli->batch, &options, &written, &cli->error));
    vs_status status = deliver(cli, output, &written);
    free(written.bytes);
    return status;
}

const vs_command vs_convert_command = {
    .name = "convert",
    .summary = "write a trace in another format",
    .operands = "IN OUT [--to FORMAT] [--anonymize]\nIN OUT.pickle -p POLICY",
    .description =
        "Writes a trace as text (.trace, and the default) or in the compact binary form\n"
        "(.vst). Both replay just as the original does. With -p it writes the snapshot\n"
        "that a run under that policy would have left, for PyTorch's memory viewer.\n"
        "NAME.speedscope.json gets the call tree of live tensors, for that viewer.\n"
        "IN and OUT can be '-'.",
    .example = "vramsim convert snapshot.pickle shareable.vst --anonymize\n"
               "vramsim convert snapshot.pickle what-if.pickle -p torch,expandable_segments:True",
    .flags = (const vs_flag *const[]){&flag_to, &flag_anonymize, &vs_flag_policy, VS_LIMIT_FLAGS,
                                      &vs_flag_what_if, NULL},
    .fewest_operands = 2,
    .most_operands = 2,
    .ignores = VS_IGNORES_DATABASE | VS_IGNORES_JOBS,
    .run = run,
};
