/* The lines of a log, and who wrote each. */
#include "base/arith.h"
#include "base/text.h"
#include "import/message/phrase.h"

enum {
    LONGEST_LINE = 4096,  /* that is followed to its other end */
    LONGEST_PREFIX = 160, /* that is searched for a rank */
    MOST_LINES_OF_OTHERS = 256,
    MOST_DIGITS = 8
};

/* VS_UNSTATED unless a number stands at `at`, followed by one of `enders`. */
static uint64_t read_tag(const char *at, const char *enders)
{
    uint64_t number = 0;
    size_t length = 0;
    for (; length < MOST_DIGITS && vs_is_digit(at[length]); length++)
        number = 10 * number + (uint64_t)(at[length] - '0');
    return length && at[length] && strchr(enders, at[length]) ? number : VS_UNSTATED;
}

/* As PyTorch, torchrun --tee, mpirun --tag-output and common log formats write it. */
static uint64_t read_rank(const char *bracket)
{
    static const char *const tags[] = {
        "[rank", "[rank ", "[rank: ", "[Rank ", "[RANK ", "[default"};
    for (size_t i = 0; i < VS_COUNT_OF(tags); i++) {
        if (vs_starts_with(bracket, tags[i]) && vs_is_digit(bracket[strlen(tags[i])]))
            return read_tag(bracket + strlen(tags[i]), "]/");
    }
    if (!vs_starts_with(bracket, "[1,"))
        return VS_UNSTATED;
    const char *number = bracket + strlen("[1,");
    return vs_starts_with(number + strspn(number, "0123456789"), "]<std") ? read_tag(number, "]")
                                                                          : VS_UNSTATED;
}

vs_writer vs_writer_of(const char *line)
{
    vs_writer writer = {VS_UNSTATED, VS_UNSTATED};
    const char *label = line + strspn(line, " "); /* of srun --label */
    if (vs_starts_with(label + strspn(label, "0123456789"), ": "))
        writer.rank = read_tag(label, ":");
    for (const char *at = line; at - line < LONGEST_PREFIX && !vs_ends_line(*at); at++) {
        uint64_t rank = *at == '[' ? read_rank(at) : VS_UNSTATED;
        if (rank != VS_UNSTATED)
            writer.rank = rank;
        if (*at == 'p' && writer.pid == VS_UNSTATED && vs_starts_with(at, "pid="))
            writer.pid = read_tag(at + strlen("pid="), "),");
    }
    return writer;
}

/* A terminal wraps a line after its prefix was added, so a line with none may be anyone's. */
static bool may_have_written(vs_writer writer, const char *line)
{
    vs_writer shown = vs_writer_of(line);
    return (shown.rank == VS_UNSTATED || shown.rank == writer.rank) &&
           (shown.pid == VS_UNSTATED || shown.pid == writer.pid);
}

const char *vs_line_start(const char *at)
{
    const char *start = at;
    while (at - start < LONGEST_LINE && !vs_ends_line(start[-1]))
        start--;
    return start;
}

const char *vs_next_line(vs_writer writer, const char *at)
{
    for (int lines = 0; lines < MOST_LINES_OF_OTHERS; lines++) {
        const char *start = at;
        while (at - start < LONGEST_LINE && !vs_ends_line(*at))
            at++;
        if (!vs_ends_line(*at) || !*(at += strspn(at, "\r\n")))
            return NULL;
        if (may_have_written(writer, at))
            return at;
    }
    return NULL;
}

const char *vs_previous_line(vs_writer writer, const char *line)
{
    for (int lines = 0; lines < MOST_LINES_OF_OTHERS && vs_ends_line(line[-1]); lines++) {
        while (line[-1] == '\r' || line[-1] == '\n')
            line--;
        if (!line[-1])
            return NULL;
        line = vs_line_start(line);
        if (may_have_written(writer, line))
            return line;
    }
    return NULL;
}
