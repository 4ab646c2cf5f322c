/* What a message in a log comes to. Each finding fits in three lines. */
#include "base/arith.h"
#include "base/text.h"
#include "report/answers/message.h"

/* Intel's driver may refuse any block above this. */
#define LARGEST_XPU_BLOCK (4 * VS_GIB)

static const struct {
    const char *module;
    const char *monitor;
    const char *selector;
} TOOLS[] = {
    [VS_LOG_CUDA] = {"cuda", "nvidia-smi", "CUDA_VISIBLE_DEVICES"},
    [VS_LOG_HIP] = {"cuda", "rocm-smi", "HIP_VISIBLE_DEVICES"},
    [VS_LOG_XPU] = {"xpu", "xpu-smi", "ZE_AFFINITY_MASK"},
    [VS_LOG_NPU] = {"npu", "npu-smi", "ASCEND_RT_VISIBLE_DEVICES"},
};

vs_short_text vs_request_text(const vs_message *message)
{
    return message->request < VS_SIZE_LIMIT ? vs_size_text(message->request)
                                            : (vs_short_text){"an exabyte or more"};
}

static void say_subject(vs_document *document, const vs_log *log, const vs_message *message)
{
    const char *device = log->device == VS_LOG_NPU ? "NPU" : "GPU";
    if (vs_is_stated(message->gpu))
        vs_say(document, VS_PART_FINDING, "%s %u", device, (unsigned)message->gpu);
    else
        vs_say(document, VS_PART_FINDING, "The %s", device);
    if (vs_is_stated(message->rank))
        vs_say_more(document, " (rank %u)", (unsigned)message->rank);
}

static bool has_idle_pools(const vs_message *message, uint64_t room)
{
    return vs_is_stated(message->private_pools) && message->private_pools > room / 10;
}

static void say_idle_pools(vs_document *document, const vs_message *message)
{
    vs_say_more(document,
                "But %s lies idle in the pools of CUDA graphs or MemPools: delete those that are "
                "done with, capture fewer graphs, or let them share a pool.",
                VS_SIZE(message->private_pools));
}

static void say_full(vs_document *document, const vs_message *message)
{
    vs_say_more(document, " is full: PyTorch has allocated %s %s %s, and %s more did not fit. ",
                VS_SIZE(message->allocated),
                message->allocated > message->total ? "against its" : "of its",
                VS_SIZE(message->total), VS_SIZE(message->request));
    if (has_idle_pools(message, message->total))
        say_idle_pools(document, message);
    else if (message->phase == VS_PHASE_SETUP)
        vs_say_more(document,
                    "It failed while loading, so the batch size is hardly the cause: load the "
                    "weights in lower precision, keep checkpoints on the CPU, or use more GPUs.");
    else if (message->phase == VS_PHASE_OPTIMIZER)
        vs_say_more(document,
                    "It failed in the optimizer, so a smaller batch will help little: use "
                    "an optimizer with less state, shard it, or train fewer parameters.");
    else
        vs_say_more(document, "Hold less at once: use a smaller batch or shorter inputs, lower "
                              "precision, or in training, activation checkpointing.");
}

static void say_remedy_for_fragments(vs_document *document, const vs_log *log,
                                     const vs_message *message)
{
    if (message->setting)
        vs_say_more(document, " Try this setting, if you do not have it already:");
    else if (log->is_deployed)
        vs_say_more(document, " Under `vramsim deploy` no setting applies: use a smaller batch.");
    else if (log->expands || log->device == VS_LOG_XPU)
        vs_say_more(document, " %sUse a smaller batch, or fewer different input sizes.",
                    log->expands ? "Expandable segments are on already. " : "");
    else
        vs_say_more(document,
                    " Use a smaller batch, or fewer different input sizes. The settings "
                    "against it need PyTorch 1.10 or later, which this text does not show.");
}

static void say_fragmentation(vs_document *document, const vs_log *log, const vs_message *message)
{
    if (vs_is_stated(message->request))
        vs_say_more(
            document,
            " ran out of memory because of fragmentation: PyTorch holds %s unused, but in no "
            "piece that serves a request for %s.",
            VS_SIZE(message->cached), VS_SIZE(message->request));
    else
        vs_say_more(
            document,
            " ran out of memory, most likely because of fragmentation: %s of the %s reserved "
            "is unused, but stuck between tensors.",
            VS_SIZE(message->unreleasable), VS_SIZE(message->reserved));
    say_remedy_for_fragments(document, log, message);
}

static void say_fraction(vs_document *document, const vs_log *log, const vs_message *message)
{
    vs_say_more(document,
                " met a limit: PyTorch may use only %s of its %s, which left no room for %s more. ",
                VS_SIZE(message->allowed), VS_SIZE(message->total), VS_SIZE(message->request));
    if (!message->setting && has_idle_pools(message, message->allowed))
        say_idle_pools(document, message);
    else
        vs_say_more(document,
                    "Raise the fraction in torch.%s.set_per_process_memory_fraction, or %s",
                    TOOLS[log->device].module,
                    message->setting ? "try this against fragmentation:" : "use a smaller batch.");
}

static void say_limit(vs_document *document, const vs_log *log, const vs_message *message)
{
    if (vs_is_stated(message->segment_reserve)) {
        vs_say_more(
            document,
            " met a limit: a request for %s is larger than the %s that one expandable segment "
            "may grow to. Raise or remove expandable_segments_reserve in %s.",
            VS_SIZE(message->request), VS_SIZE(message->segment_reserve), log->variable);
    } else if (message->form == VS_MESSAGE_REJECTION) {
        vs_say_more(document,
                    " met a limit: a request for %s would exceed the share that PyTorch may use. "
                    "Raise per_process_memory_fraction in %s, or use a smaller batch.",
                    VS_SIZE(message->request), log->variable);
    } else {
        say_fraction(document, log, message);
    }
}

static void say_refused(vs_document *document, const vs_log *log, const vs_message *message)
{
    vs_say_more(document, " is not full: its driver refused %s with %s free. ",
                VS_SIZE(message->request), VS_SIZE(message->free));
    if (log->device == VS_LOG_XPU && message->request >= LARGEST_XPU_BLOCK)
        vs_say_more(document, "Some Intel GPUs give no block above 4 GiB: split that tensor.");
    else if (log->system == VS_LOG_WINDOWS || log->system == VS_LOG_WSL)
        vs_say_more(document,
                    "Windows backs GPU memory with the host's, which may have run out: close "
                    "programs, use fewer data loader workers, or enlarge the page file.");
    else
        vs_say_more(
            document,
            "Look for a cap on the process (%s), or for another process that held the memory "
            "for a moment.",
            log->system == VS_LOG_LINUX ? "ulimit -v, or a container's share of the GPU"
                                        : "a container's share, or on Windows the page file");
}

static void say_held_elsewhere(vs_document *document, const vs_log *log, const vs_message *message)
{
    vs_say_more(document, " had no room for %s, as ", VS_SIZE(message->request));
    if (message->cause == VS_MESSAGE_OTHER_PROCESS)
        vs_say_more(
            document,
            "other processes hold %s of its %s. Find them with %s and stop them, or give this "
            "one a GPU of its own with %s.",
            VS_SIZE(message->other_processes), VS_SIZE(message->total), TOOLS[log->device].monitor,
            TOOLS[log->device].selector);
    else if (message->cause == VS_MESSAGE_OUTSIDE)
        vs_say_more(
            document,
            "this process holds %s of its %s outside PyTorch's allocator. Look for another "
            "library that takes GPU memory, such as TensorFlow, JAX, CuPy or NCCL, and limit it.",
            VS_SIZE(message->this_process - message->reserved), VS_SIZE(message->total));
    else
        vs_say_more(
            document,
            "something other than this program's PyTorch holds %s of its %s. See with %s "
            "whether that is another process, or a library in this one, and stop or limit it.",
            VS_SIZE(message->unaccounted), VS_SIZE(message->total), TOOLS[log->device].monitor);
}

static void say_one_request(vs_document *document, const vs_message *message)
{
    vs_say_more(document, " cannot hold one request, for %s", vs_request_text(message).text);
    if (vs_is_stated(message->total))
        vs_say_more(document, ": the whole card has %s", VS_SIZE(message->total));
    vs_say_more(document, ". No setting helps. Check the shapes at the line that failed, as for a "
                          "broadcast by mistake, or work on the input in pieces.");
}

static void say_counters(vs_document *document, const vs_message *message)
{
    bool failed = vs_is_stated(message->ooms) && message->ooms > 0;
    vs_say_more(document, "%s: tensors hold %s of the %s that PyTorch has reserved. %s",
                failed ? " ran out of memory, but these counters do not tell why"
                       : " shows no out-of-memory error in these counters",
                VS_SIZE(message->allocated), VS_SIZE(message->reserved),
                failed
                    ? "Pass the text of the error too: it has the request and the size of the card."
                    : "If there was one later, pass its text.");
}

static void say_unknown(vs_document *document, const vs_log *log, const vs_message *message)
{
    vs_say_more(document, " had no room for %s, ", VS_SIZE(message->request));
    if (vs_is_stated(message->total) && vs_is_stated(message->allocated))
        vs_say_more(document,
                    "though PyTorch has allocated only %s of its %s. This text does not say what "
                    "holds the rest: see with %s whether another process does.",
                    VS_SIZE(message->allocated), VS_SIZE(message->total),
                    TOOLS[log->device].monitor);
    else
        vs_say_more(document,
                    "but the message is cut off before the figures that tell why%s. Pass "
                    "the whole of it if you have it, or record the run.",
                    vs_is_stated(message->total) ? "" : ", as PyTorch 2.3 does on GPU 0");
}

/* Where the log does not show the system, Python's own line works on all. */
static void say_setting(vs_document *document, const vs_log *log, const vs_message *message)
{
    vs_trial_terms terms = {.variable = log->variable, .on_windows = log->system == VS_LOG_WINDOWS};
    if (log->system == VS_LOG_ANY_SYSTEM)
        vs_say(document, VS_PART_CODE, "os.environ[\"%s\"] = \"%s\"  # before importing torch",
               log->variable, message->setting);
    else
        vs_say_line_to_paste(document, &terms, message->setting);
    if (vs_starts_with(message->setting, "expandable") || log->device == VS_LOG_NPU)
        return;
    vs_say(document, VS_PART_TEXT, "Expandable segments often do better, but %s.",
           log->device == VS_LOG_HIP       ? "on ROCm they need PyTorch 2.12 and ROCm 7"
           : log->system == VS_LOG_WINDOWS ? "PyTorch ignores them on Windows"
                                           : "they need PyTorch 2.1 or later and native Linux");
}

void vs_say_message_finding(vs_document *document, const vs_log *log, const vs_message *message)
{
    say_subject(document, log, message);
    switch (message->cause) {
    case VS_MESSAGE_UNKNOWN:
        if (vs_is_stated(message->request))
            say_unknown(document, log, message);
        else
            say_counters(document, message);
        break;
    case VS_MESSAGE_ONE_REQUEST:
        say_one_request(document, message);
        break;
    case VS_MESSAGE_LIMIT:
        say_limit(document, log, message);
        break;
    case VS_MESSAGE_REFUSED:
        say_refused(document, log, message);
        break;
    case VS_MESSAGE_OTHER_PROCESS:
    case VS_MESSAGE_OUTSIDE:
    case VS_MESSAGE_ELSEWHERE:
        say_held_elsewhere(document, log, message);
        break;
    case VS_MESSAGE_FRAGMENTATION:
        say_fragmentation(document, log, message);
        break;
    case VS_MESSAGE_FULL:
        say_full(document, message);
        break;
    }
    if (message->setting)
        say_setting(document, log, message);
}
