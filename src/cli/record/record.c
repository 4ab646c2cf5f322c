#include <sys/wait.h>

#include "base/arith.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/record/session.h"
#include "cli/target.h"
#include "cli/wrapped.h"

#define INJECTION_VARIABLE "CUDA_INJECTION64_PATH"

static const vs_flag flag_trace = {"output", 'o', "FILE", "the trace: .pickle, .trace or .vst"};
static const vs_flag flag_cupti = {"cupti", 0, NULL, "record the driver calls of any CUDA program"};
static const vs_flag flag_stacks = {"stacks", 0, "KIND",
                                    "python (the default), all (with C++) or none"};
static const vs_flag flag_max_entries = {"max-entries", 0, "N",
                                         "keep only the last N entries of each GPU"};

/* Before the command */

static vs_status check_name(vs_cli *cli, const char *output)
{
    vs_target target = vs_target_by_name(output, VS_TARGET_TEXT);
    bool is_wrong = target == VS_TARGET_UNWRITABLE || target == VS_TARGET_SPEEDSCOPE ||
                    (target == VS_TARGET_SNAPSHOT && vs_cli_has(cli, &flag_cupti));
    if (!is_wrong)
        return VS_OK;
    return vs_cli_usage(cli,
                        "%s: record writes text (.trace), binary (.vst, which is compressed) or, "
                        "without --cupti, a snapshot (.pickle); choose one of those names",
                        output);
}

static vs_status prepare_pytorch(vs_cli *cli)
{
    static const char *const kinds[] = {"python", "all", "none", NULL};
    size_t kind = 0;
    uint64_t max_entries = 0;
    if (vs_cli_has(cli, &flag_stacks))
        VS_TRY(vs_cli_choose(cli, &flag_stacks, vs_cli_value(cli, &flag_stacks), kinds, &kind));
    VS_TRY(vs_cli_integer(cli, &flag_max_entries, UINT32_MAX, &max_entries));
    if (vs_cli_has(cli, &flag_max_entries) && max_entries == 0)
        return vs_cli_usage(cli, "--max-entries must be above 0; leave it out to keep them all");

    vs_error *error = &cli->error;
    VS_TRY(vs_export_python_hook("VRAMSIM_DEPLOY_POLICY", error));
    VS_TRY(vs_export("VRAMSIM_RECORD_STACKS", strdup(kinds[kind]), error));
    return vs_export("VRAMSIM_RECORD_MAX_ENTRIES", vs_format("%zu", (size_t)max_entries), error);
}

static vs_status prepare_cupti(vs_cli *cli)
{
    if (vs_cli_has(cli, &flag_stacks) || vs_cli_has(cli, &flag_max_entries))
        return vs_cli_usage(cli, "--stacks and --max-entries are for PyTorch's history, so they "
                                 "cannot go with --cupti");
    const char *other = getenv(INJECTION_VARIABLE);
    if (other && *other)
        return vs_fail(&cli->error, VS_ENVIRONMENT,
                       "another tool is being injected (" INJECTION_VARIABLE
                       " is %s), and CUDA takes only one",
                       other);
    char library[VS_PATH_LENGTH];
    if (vs_helper_path("record/cupti-recorder.so", library, &cli->error) != VS_OK)
        return vs_fail(&cli->error, VS_ENVIRONMENT,
                       "--cupti needs a vramsim that was built with the CUDA Toolkit; configure it "
                       "with --with-cuda");
    VS_TRY(vs_check_driver(false, &cli->error));
    return vs_export(INJECTION_VARIABLE, strdup(library), &cli->error);
}

/* After it */

/* PyTorch's recorder writes a snapshot and CUPTI's writes text, whatever the name. */
static vs_status convert_to_suit_name(const vs_cli *cli, const vs_trace *trace, const char *path,
                                      vs_error *error)
{
    bool wants_binary = vs_ends_with(path, ".vst");
    if (!wants_binary && (!vs_ends_with(path, ".trace") || vs_cli_has(cli, &flag_cupti)))
        return VS_OK;
    vs_written_trace written;
    VS_TRY(vs_trace_write(trace, wants_binary ? VS_FORM_BINARY : VS_FORM_TEXT, &written, error));
    vs_status status = vs_replace_file(path, written.bytes, written.size, error);
    free(written.bytes);
    return status;
}

static vs_status review_trace(const vs_cli *cli, const char *path, vs_error *error)
{
    vs_trace *trace;
    VS_TRY(vs_trace_open(path, &trace, error));
    uint64_t allocations = 0;
    uint64_t failures = 0;
    for (size_t i = 0; i < vs_trace_describe(trace).gpu_count; i++) {
        allocations += vs_trace_describe_gpu(trace, i).allocations;
        failures += vs_trace_describe_gpu(trace, i).failures;
    }
    vs_cli_note("wrote %s: %s allocation%s%s", path, VS_COUNT(allocations),
                allocations == 1 ? "" : "s",
                failures ? ", and an out-of-memory error for `vramsim explain`" : "");
    for (size_t i = 0; vs_trace_note(trace, i); i++)
        vs_cli_note("%s: %s", path, vs_trace_note(trace, i));
    vs_status status = convert_to_suit_name(cli, trace, path, error);
    vs_trace_free(trace);
    return status;
}

static vs_status explain_no_driver_calls(vs_cli *cli)
{
    (void)unsetenv(INJECTION_VARIABLE); /* the driver now starts in this process */
    if (vs_check_driver(true, &cli->error) == VS_OK)
        vs_error_set(&cli->error, VS_ENVIRONMENT, "the command made no CUDA allocation");
    vs_error_prefix(&cli->error, "no trace was written: ");
    return VS_ENVIRONMENT;
}

static vs_status explain_no_history(vs_cli *cli, int ending)
{
    return vs_fail(&cli->error, VS_ENVIRONMENT, "no trace was written: %s",
                   WIFSIGNALED(ending)
                       ? "the command was killed before PyTorch's history could be saved"
                       : "PyTorch's caching allocator put no tensor on a GPU, or Python ran with "
                         "-E, -I or -S; for other programs, use --cupti");
}

static vs_status review(vs_cli *cli, vs_session *session, int ending)
{
    VS_TRY(vs_session_collect(session, &cli->error));
    if (session->traces.count == 0)
        return vs_cli_has(cli, &flag_cupti) ? explain_no_driver_calls(cli)
                                            : explain_no_history(cli, ending);
    VS_EACH (path, &session->traces) {
        if (review_trace(cli, *path, &cli->error) != VS_OK)
            vs_cli_report(cli, VS_ENVIRONMENT, &cli->error);
    }
    return VS_OK;
}

static vs_status record(vs_cli *cli, vs_session *session, int *ending)
{
    VS_TRY(vs_cli_has(cli, &flag_cupti) ? prepare_cupti(cli) : prepare_pytorch(cli));
    VS_TRY(vs_run_command(cli->operands.items, ending, &cli->error));
    return review(cli, session, *ending);
}

static vs_status run(vs_cli *cli)
{
    const char *output = vs_cli_value(cli, &flag_trace);
    if (!output)
        return vs_cli_usage(cli, "name the trace before the command, as in `vramsim record -o "
                                 "run.pickle -- python train.py`");
    VS_TRY(check_name(cli, output));
    vs_session session;
    int ending = 0;
    vs_status status = vs_session_open(&session, output, &cli->error);
    if (status == VS_OK)
        status = record(cli, &session, &ending);
    vs_session_close(&session);
    return vs_end_like_command(cli, ending, status);
}

const vs_command vs_record_command = {
    .name = "record",
    .summary = "run an unmodified program and write its trace",
    .operands = "-o FILE [--cupti] -- COMMAND...",
    .description = "Runs the command, and writes PyTorch's memory history at its exit and at an\n"
                   "out-of-memory error. With --cupti it writes the driver calls of any CUDA\n"
                   "program instead. Under torchrun each process gets a file, NAME-rankN. Signals\n"
                   "are passed on, and the exit status is the command's.",
    .example = "vramsim record -o train.pickle -- python train.py\n"
               "vramsim record --cupti -o solver.trace -- ./solver --steps 100",
    .flags =
        (const vs_flag *const[]){&flag_trace, &flag_cupti, &flag_stacks, &flag_max_entries, NULL},
    .fewest_operands = 1,
    .most_operands = VS_MANY,
    .wraps_command = true,
    .run = run,
};
