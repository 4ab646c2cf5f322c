/* The screen and the JSON of `explain` for a log. */
#include "report/answers/message.h"

#include "base/arith.h"

enum {
    MOST_ROWS = 16 /* in the table of several GPUs */
};

static bool is_error(const vs_message *message)
{
    return message->form < VS_MESSAGE_SUMMARY;
}

/* For programs */

static void put_figure(vs_document *document, json_t *parent, const char *key, uint64_t figure)
{
    if (figure < VS_SIZE_LIMIT)
        vs_put_number(document, parent, key, figure);
    else
        vs_put(document, parent, key, json_null());
}

static void put_place(vs_document *document, json_t *item, const vs_message *message)
{
    vs_put_text(document, item, "phase", message->phase ? vs_phase_name(message->phase) : NULL);
    json_t *site = vs_put(document, item, "site", *message->file ? json_object() : json_null());
    if (!*message->file)
        return;
    vs_put_text(document, site, "file", message->file);
    vs_put_number(document, site, "line", message->file_line);
    vs_put_text(document, site, "function", message->function);
}

static void put_message(vs_document *document, const vs_message *message)
{
    static const char *const forms[] = {"error", "error", "error", "memory_summary",
                                        "memory_stats"};
    json_t *gpu = vs_put(document, document->list, NULL, json_object());
    put_figure(document, gpu, "gpu", message->gpu);
    put_figure(document, gpu, "rank", message->rank);
    json_t *item = vs_put(document, gpu, "message", json_object());
    vs_put_text(document, item, "cause", vs_message_cause_name(message->cause));
    put_figure(document, item, "request_bytes", message->request);
    put_figure(document, item, "total_bytes", message->total);
    put_figure(document, item, "free_bytes", message->free);
    put_figure(document, item, "allocated_bytes", message->allocated);
    put_figure(document, item, "cached_bytes", message->cached);
    put_figure(document, item, "other_process_bytes", message->other_processes);
    put_figure(document, item, "this_process_bytes", message->this_process);
    put_figure(document, item, "private_pool_bytes", message->private_pools);
    put_figure(document, item, "allowed_bytes", message->allowed);
    put_figure(document, item, "ooms", message->ooms);
    vs_put_text(document, item, "conf", message->setting);
    put_place(document, item, message);
    vs_put_text(document, item, "form", forms[message->form]);
    vs_put_number(document, item, "log_line", message->line);
    vs_put_number(document, item, "earlier", message->earlier);
}

/* For people */

static void add_row(vs_document *document, const char *label, uint64_t size, uint64_t whole)
{
    if (!vs_is_stated(size))
        return;
    vs_cell(document, "%s", label);
    vs_cell_size(document, size);
    vs_cell(document, "%s", vs_is_stated(whole) ? vs_share_text(size, whole).text : "");
}

static void add_rows_outside(vs_document *document, const vs_message *message)
{
    uint64_t rest = message->unaccounted;
    if (rest == 0) /* there is always a context, so the figures overlap */
        return;
    if (!vs_is_stated(rest) || !vs_is_stated(message->this_process)) {
        add_row(document, "Context, libraries and other processes", rest, message->total);
        return;
    }
    uint64_t own = vs_subtract_saturating(message->this_process, message->reserved);
    uint64_t others = vs_is_stated(message->other_processes) ? message->other_processes : 0;
    add_row(document, "This process's context and other libraries", own, message->total);
    if (others)
        add_row(document, "Other processes", others, message->total);
    rest = vs_subtract_saturating(rest, own + others);
    if (rest > message->total / 100)
        add_row(document, "Not listed", rest, message->total);
}

static void say_figures(vs_document *document, const vs_message *message)
{
    if (!vs_is_stated(message->allocated))
        return;
    uint64_t whole = is_error(message) ? message->total : message->reserved;
    uint64_t idle = vs_is_stated(message->private_pools) ? message->private_pools : 0;
    vs_table(document, "Where the memory is|>Size|>Share");
    add_row(document, "Tensors", vs_subtract_saturating(message->allocated, idle), whole);
    add_row(document, "Unused, in the pools of CUDA graphs or MemPools", message->private_pools,
            whole);
    add_row(document, "Unused, but reserved by PyTorch", message->cached, whole);
    add_rows_outside(document, message);
    add_row(document, "Free", message->free, whole);
    add_row(document, is_error(message) ? "The card" : "Reserved in all", whole, VS_UNSTATED);
    add_row(document, "Tensors at their peak", message->peak_allocated, VS_UNSTATED);
}

static void say_place(vs_document *document, const vs_message *message)
{
    static const char *const phases[VS_PHASE_COUNT] = {
        [VS_PHASE_SETUP] = "while loading",
        [VS_PHASE_FORWARD] = "in a forward pass",
        [VS_PHASE_BACKWARD] = "in the backward pass",
        [VS_PHASE_OPTIMIZER] = "in the optimizer",
    };
    const char *phase = phases[message->phase];
    if (!*message->file && !phase)
        return;
    vs_say(document, VS_PART_BULLET, "It failed%s%s", phase ? " " : "", phase ? phase : "");
    if (*message->file)
        vs_say_more(document, "%s at %s:%u (%s)", phase ? "," : "", message->file,
                    (unsigned)message->file_line, message->function);
    vs_say_more(document, ".%s",
                message->cause == VS_MESSAGE_ONE_REQUEST
                    ? ""
                    : " That made the last request, not always the largest.");
}

static void say_what_else_helps(vs_document *document, const vs_log *log, const vs_message *message)
{
    if (message->cause != VS_MESSAGE_FULL || !vs_is_stated(message->unaccounted))
        return;
    uint64_t unused = message->free + message->cached;
    if (message->request > unused)
        vs_say(document, VS_PART_BULLET,
               "With no fragmentation at all it would still be %s short, and may need far more.",
               VS_SIZE(message->request - unused));
    else if (!log->is_deployed)
        vs_say(
            document, VS_PART_BULLET,
            "A setting against fragmentation might get past this request, with only %s to spare.",
            VS_SIZE(unused - message->request));
    if (vs_is_stated(message->other_processes) && message->other_processes > message->request)
        vs_say(document, VS_PART_BULLET, "Stopping the other processes would free %s.",
               VS_SIZE(message->other_processes));
}

static void say_notes(vs_document *document, const vs_log *log, const vs_message *message)
{
    say_place(document, message);
    say_what_else_helps(document, log, message);
    if (vs_is_stated(message->reserved) && message->reserved > message->total)
        vs_say(document, VS_PART_BULLET,
               "PyTorch holds more than the card has, so some of it lies in the host's memory.");
    if (message->is_in_container)
        vs_say(document, VS_PART_BULLET,
               "The message does not say which process is this one, as in a container. It is taken "
               "to be the one with %s.",
               VS_SIZE(message->this_process));
    if (vs_is_stated(message->retries) && message->retries > 0)
        vs_say(document, VS_PART_BULLET, "PyTorch had to return its cache and try again %s time%s.",
               VS_COUNT(message->retries), vs_plural(message->retries));
    if (message->earlier)
        vs_say(document, VS_PART_BULLET, "This is the last of %s such %s, at line %s of the log.",
               VS_COUNT(message->earlier + 1), is_error(message) ? "errors" : "reports",
               VS_COUNT(message->line));
}

static void add_figure_cell(vs_document *document, uint64_t figure, bool is_size)
{
    if (figure >= VS_SIZE_LIMIT)
        vs_cell(document, "%s", "");
    else if (is_size)
        vs_cell_size(document, figure);
    else
        vs_cell(document, "%u", (unsigned)figure);
}

static void say_all(vs_document *document, const vs_log *log)
{
    vs_say(
        document, VS_PART_TEXT,
        "The log has figures from %s GPUs or ranks; the first with each cause is explained above.",
        VS_COUNT(log->count));
    vs_table(document, ">Rank|>GPU|Cause|>Request|>Allocated|>Unused|>Free");
    for (const vs_message *row = log->items; row < log->items + vs_min(log->count, MOST_ROWS);
         row++) {
        add_figure_cell(document, row->rank, false);
        add_figure_cell(document, row->gpu, false);
        vs_cell(document, "%s", vs_message_cause_name(row->cause));
        add_figure_cell(document, row->request, true);
        add_figure_cell(document, row->allocated, true);
        add_figure_cell(document, row->cached, true);
        add_figure_cell(document, row->free, true);
    }
    if (log->count > MOST_ROWS)
        vs_say(document, VS_PART_TEXT, "The other %s are in --format csv.",
               VS_COUNT(log->count - MOST_ROWS));
}

/* `vramsim record` needs Linux and an NVIDIA driver; PyTorch's own history needs neither. */
static void say_how_to_record(vs_document *document, const vs_log *log)
{
    const vs_message *first = log->items;
    vs_say(document, VS_PART_TEXT,
           "This text is one instant. It cannot tell what the tensors are, whether they grow from "
           "step "
           "to step, how much the whole job needs, or whether a change cures it.");
    if (log->device == VS_LOG_XPU || log->device == VS_LOG_NPU)
        return;
    vs_say_more(document, " For that, record a run%s, and explain the file:",
                first->form == VS_MESSAGE_ASYNC_ERROR
                    ? " with backend:native and PyTorch 2.1 or later"
                : log->is_deployed          ? " on PyTorch's own allocator"
                : first->era < VS_SINCE_2_1 ? " with PyTorch 2.1 or later"
                                            : "");
    if (log->device == VS_LOG_CUDA && (log->system == VS_LOG_LINUX || log->system == VS_LOG_WSL)) {
        vs_say(document, VS_PART_CODE, "vramsim record -o run.pickle -- python YOUR_PROGRAM.py");
        return;
    }
    vs_say(document, VS_PART_CODE,
           "torch.cuda.memory._record_memory_history(stacks=\"python\")  # at the start");
    vs_say(document, VS_PART_CODE,
           "torch.cuda.memory._dump_snapshot(\"run.pickle\")  # where you catch the error");
}

void vs_view_log(vs_document *document, const vs_log *log)
{
    unsigned causes_said = 0;
    VS_EACH (message, log) {
        put_message(document, message);
        if (causes_said & 1U << message->cause)
            continue;
        causes_said |= 1U << message->cause;
        vs_say_message_finding(document, log, message);
        say_figures(document, message);
        say_notes(document, log, message);
    }
    if (log->count > 1)
        say_all(document, log);
    say_how_to_record(document, log);
}
