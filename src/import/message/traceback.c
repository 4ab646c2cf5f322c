/* Reads a Python traceback backward from its error, as Python, IPython and `rich` print it. */
#include <stdlib.h>

#include "base/arith.h"
#include "base/text.h"
#include "import/message/wordings.h"
#include "program/frames.h"

enum {
    MOST_LINES_PER_FRAME = 16,
    MOST_FRAMES = 200,
    LONGEST_LINE = 1024
};

typedef struct frame {
    const char *file;
    const char *function;
    uint32_t line;
} frame;

/* Cuts `text` into the parts of `File "a.py", line 1, in f` or `a.py:1 in f`. */
static bool split_frame(char *text, frame *found)
{
    char *quoted = strstr(text, "\", line ");
    char *end = quoted ? quoted : strstr(text, ".py:");
    if (!end)
        return false;
    end += quoted ? 0 : strlen(".py");
    char *rest = end + (quoted ? strlen("\", line ") : 1);
    size_t digits = strspn(rest, "0123456789");
    char *function = rest + digits + (rest[digits] == ',');
    if (digits == 0 || digits > 9 || !vs_starts_with(function, " in "))
        return false;
    function += strlen(" in ");
    function[strcspn(function, " (\"")] = '\0';
    *end = '\0';
    char *before = strrchr(text, quoted ? '"' : ' ');
    *found = (frame){before ? before + 1 : text, function, (uint32_t)strtoul(rest, NULL, 10)};
    return true;
}

/* Any class has an `__init__`, so only PyTorch's own are signs of a model that is being made. */
static vs_phase phase_of(const frame *at, uint32_t flags)
{
    if (flags & (VS_FRAME_BACKWARD | VS_FRAME_FORWARD))
        return flags & VS_FRAME_BACKWARD ? VS_PHASE_BACKWARD : VS_PHASE_FORWARD;
    if (flags & (VS_FRAME_CLOSURE | VS_FRAME_DATA))
        return VS_PHASE_OTHER;
    if (flags & VS_FRAME_OPTIMIZER)
        return VS_PHASE_OPTIMIZER;
    uint32_t owners = vs_equal(at->function, "__init__") ? VS_FRAME_TORCH : VS_FRAME_NOT_USER;
    return (flags & owners) && (flags & (VS_FRAME_MAKES_MODEL | VS_FRAME_LOADS)) ? VS_PHASE_SETUP
                                                                                 : VS_PHASE_UNKNOWN;
}

/* The innermost sign decides, as an optimizer's closure runs the model. But backward runs the model
 * too, to recompute what was not kept, and a forward pass may load weights that were offloaded. */
static void take_frame(const frame *at, vs_message *message, vs_log_system *system)
{
    uint32_t flags = vs_file_flags(at->file) | vs_function_flags(at->function);
    vs_phase phase = phase_of(at, flags);
    bool is_weak = message->phase == VS_PHASE_SETUP || message->phase == VS_PHASE_OTHER;
    if (!message->phase || phase == VS_PHASE_BACKWARD || (is_weak && phase == VS_PHASE_FORWARD))
        message->phase = phase;
    if (*at->file == '/' && *system == VS_LOG_ANY_SYSTEM)
        *system = VS_LOG_LINUX;
    if (*message->file || (flags & VS_FRAME_NOT_USER))
        return;
    if (!vs_copy_text(message->file, sizeof message->file, at->file))
        (void)vs_copy_text(message->file, sizeof message->file, vs_folder_and_name(at->file));
    (void)vs_copy_text(message->function, sizeof message->function, at->function);
    message->file_line = at->line;
}

/* The start of this traceback, or the end of an earlier one. The error's own name may stand in the
 * line before its text. */
static bool is_boundary(const char *text, int lines_back)
{
    bool is_own = lines_back == 0 && !strstr(text, "Tried to") &&
                  (strstr(text, "OutOfMemory") || strstr(text, "CUDA"));
    return strstr(text, "Traceback") || (strstr(text, "Error: ") && !is_own);
}

void vs_read_traceback(const char *at, vs_writer writer, vs_message *message, vs_log_system *system)
{
    const char *line = vs_line_start(at);
    for (int frames = 0, lines = 0; frames < MOST_FRAMES && lines < MOST_LINES_PER_FRAME; lines++) {
        line = vs_previous_line(writer, line);
        if (!line)
            return;
        char text[LONGEST_LINE];
        size_t length = vs_min(strcspn(line, "\r\n"), sizeof text - 1);
        memcpy(text, line, length);
        text[length] = '\0';
        frame found;
        if (is_boundary(text, frames + lines))
            return;
        if (!split_frame(text, &found))
            continue;
        take_frame(&found, message, system);
        frames++;
        lines = 0;
    }
}
