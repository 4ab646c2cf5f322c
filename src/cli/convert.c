#include <unistd.h>

#include "analyze/export/snapshot.h"
#include "base/arith.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/target.h"
#include "program/sites.h"
#include "trace/anonymize.h"
#include "trace/binary.h"
#include "trace/text.h"

static const vs_flag flag_to = {"to", 0, "FORMAT",
                                "text, binary or snapshot; default by OUT's name"};
static const vs_flag flag_anonymize = {"anonymize", 0, NULL, "drop paths, names and notes"};

static const char *const TARGET_NAMES[] = {"text", "binary", "snapshot", NULL};

static vs_status check_simulation(vs_cli *cli, vs_target chosen)
{
    static const vs_flag *const simulating[] = {&vs_flag_policy, VS_ROOM_FLAGS};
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
    return vs_cli_check_policies(cli);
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
                            "%s: convert writes text (.trace), binary (.vst, which is compressed) "
                            "or a snapshot (.pickle); choose one of those names, or use --to",
                            output);
    if (*chosen != VS_TARGET_TEXT && vs_equal(output, "-") && isatty(STDOUT_FILENO))
        return vs_cli_usage(cli, "the output is not text; send it to a file or a pipe");
    return check_simulation(cli, *chosen);
}

static vs_status encode(vs_cli *cli, vs_trace *trace, vs_target chosen, vs_buffer *bytes)
{
    if (cli->gpu >= 0)
        vs_trace_keep_gpu(trace, cli->gpu);
    if (vs_cli_has(cli, &flag_anonymize))
        VS_TRY(vs_trace_anonymize(trace, vs_site_level, &cli->error));
    if (chosen == VS_TARGET_TEXT)
        return vs_text_write(trace, bytes, &cli->error);
    if (chosen == VS_TARGET_BINARY)
        return vs_binary_write(trace, bytes, NULL, &cli->error);

    bool oom;
    vs_replay_options options = cli->replay;
    options.policy = vs_cli_value(cli, &vs_flag_policy);
    VS_TRY(vs_export_snapshot(trace, options, bytes, &oom, &cli->error));
    if (oom)
        vs_cli_note("the simulated run is out of memory; the snapshot ends there");
    return VS_OK;
}

static vs_status report(vs_cli *cli, vs_target chosen, size_t size)
{
    static const char *const descriptions[] = {"a text trace", "a binary trace",
                                               "the snapshot of a simulated run"};
    vs_document document;
    vs_document_init(&document, "converted");
    json_t *item = vs_put(&document, document.list, NULL, json_object());
    vs_put_text(&document, item, "trace", cli->operands.items[0]);
    vs_put_text(&document, item, "output", cli->operands.items[1]);
    vs_put_text(&document, item, "to", TARGET_NAMES[chosen]);
    vs_put_number(&document, item, "bytes", size);
    vs_say(&document, VS_PART_TEXT, "Wrote %s (%s), %s.", cli->operands.items[1], VS_SIZE(size),
           descriptions[chosen]);
    return vs_cli_emit(cli, &document, VS_OK);
}

static vs_status deliver(vs_cli *cli, const char *output, vs_target chosen, const vs_buffer *bytes)
{
    if (vs_equal(output, "-") || vs_equal(output, "/dev/stdout"))
        return vs_cli_write(cli, bytes);
    VS_TRY(vs_replace_file(output, bytes->items, bytes->count, &cli->error));
    return report(cli, chosen, bytes->count);
}

static vs_status run(vs_cli *cli)
{
    const char *input = cli->operands.items[0];
    const char *output = cli->operands.items[1];
    vs_target chosen = VS_TARGET_TEXT;
    vs_trace *trace;
    VS_TRY(choose_target(cli, output, &chosen));
    VS_TRY(vs_cli_protect_inputs(cli, 1, output));
    VS_TRY(vs_cli_open_trace(cli, input, &trace, &cli->error));

    vs_buffer bytes = {0};
    vs_status status = encode(cli, trace, chosen, &bytes);
    vs_trace_free(trace);
    if (status == VS_OK)
        status = deliver(cli, output, chosen, &bytes);
    vs_buffer_clear(&bytes);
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
        "IN and OUT can be '-'.",
    .example = "vramsim convert snapshot.pickle shareable.vst --anonymize\n"
               "vramsim convert snapshot.pickle what-if.pickle -p torch,expandable_segments:True",
    .flags = (const vs_flag *const[]){&flag_to, &flag_anonymize, &vs_flag_policy, VS_ROOM_FLAGS,
                                      &vs_flag_what_if, NULL},
    .fewest_operands = 2,
    .most_operands = 2,
    .ignores = VS_IGNORES_DATABASE | VS_IGNORES_JOBS,
    .run = run,
};
