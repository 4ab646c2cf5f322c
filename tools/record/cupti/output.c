/* The trace starts with a stretch of blanks that is rewritten in place to say how the recording
 * stands. That needs no new space, so it works on a full disk, and it is true after a kill. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/arith.h"
#include "recorder.h"

#define HEADER \
    "vramsim-trace 1\ntolerant\nformat cupti\nflags driver-calls\nallocator cuda-malloc\n"

enum {
    STATUS_SIZE = 200,
    LINE_SIZE = 512,
    TAG_SIZE = 64
};

static struct {
    char stem[PATH_MAX];
    char suffix[NAME_MAX];
    char claims[PATH_MAX];
    pid_t process;
    bool was_opened;
    bool has_exited;
    int file; /* -1 if it could not be opened */
    off_t size;
    uint64_t dropped;
    int drop_reason;
} output;

static bool read_variable(const char *name, char *value, size_t capacity)
{
    const char *text = getenv(name);
    return text && (size_t)snprintf(value, capacity, "%s", text) < capacity;
}

bool vs_output_prepare(void)
{
    output.process = getpid();
    (void)read_variable("VRAMSIM_RECORD_SUFFIX", output.suffix, sizeof output.suffix);
    return read_variable("VRAMSIM_RECORD_STEM", output.stem, sizeof output.stem) &&
           read_variable("VRAMSIM_RECORD_CLAIMS", output.claims, sizeof output.claims);
}

/* Naming the file; see src/cli/record/session.h. */

static int open_claim(const char *tag, int flags)
{
    char path[PATH_MAX + TAG_SIZE + sizeof "/trace"];
    (void)snprintf(path, sizeof path, "%s/trace%s", output.claims, tag);
    return open(path, O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0600);
}

static void choose_tag(char tag[TAG_SIZE])
{
    static const char *const variables[] = {"RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK"};
    const char *rank = NULL;
    for (size_t i = 0; !rank && i < VS_COUNT_OF(variables); i++)
        rank = getenv(variables[i]);
    bool has_rank = rank && *rank && rank[strspn(rank, "0123456789")] == '\0';
    size_t length =
        (size_t)snprintf(tag, TAG_SIZE, "%s%.20s", has_rank ? "-rank" : "", has_rank ? rank : "");
    int claim = open_claim(tag, O_EXCL);
    if (claim >= 0)
        (void)close(claim);
    else if (errno == EEXIST || !has_rank)
        (void)snprintf(tag + length, TAG_SIZE - length, "-pid%d", (int)output.process);
}

static void mark_written(const char *tag)
{
    int claim = open_claim(tag, 0);
    if (claim < 0)
        return;
    (void)dprintf(claim, "written\n");
    (void)close(claim);
}

/* Writing */

static bool write_at(off_t offset, const char *bytes, size_t size)
{
    while (size > 0) {
        ssize_t written = pwrite(output.file, bytes, size, offset);
        if (written < 0 && errno == EINTR)
            continue;
        if (written <= 0)
            return false;
        bytes += written;
        offset += written;
        size -= (size_t)written;
    }
    return true;
}

static bool write_status(void)
{
    char text[STATUS_SIZE] = "";
    if (output.dropped > 0)
        (void)snprintf(text, sizeof text,
                       "flags lossy\nnote \"The last %" PRIu64 " records were dropped (%.80s).\"",
                       output.dropped, strerror(output.drop_reason));
    else if (!output.has_exited)
        (void)snprintf(text, sizeof text,
                       "note \"The program had not exited normally; the trace ends where it "
                       "stopped.\"");
    size_t length = strlen(text);
    memset(text + length, ' ', sizeof text - length);
    text[sizeof text - 1] = '\n';
    return write_at((off_t)strlen(HEADER), text, sizeof text);
}

static void open_file(void)
{
    char tag[TAG_SIZE];
    char path[sizeof output.stem + TAG_SIZE + sizeof output.suffix];
    choose_tag(tag);
    (void)snprintf(path, sizeof path, "%s%s%s", output.stem, tag, output.suffix);
    output.was_opened = true;
    output.size = (off_t)strlen(HEADER) + STATUS_SIZE;
    output.file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (output.file >= 0 && write_at(0, HEADER, strlen(HEADER)) && write_status()) {
        mark_written(tag);
        return;
    }
    (void)fprintf(stderr, "vramsim: cannot write %s: %s\n", path, strerror(errno));
    if (output.file >= 0)
        (void)close(output.file);
    output.file = -1;
}

static bool is_writable(void)
{
    if (!output.was_opened)
        open_file();
    return output.file >= 0;
}

/* Later records could refer to a dropped one, so they are all dropped too. */
void vs_output_drop(int reason)
{
    if (output.dropped++ == 0)
        output.drop_reason = reason;
    if (is_writable())
        (void)write_status();
}

off_t vs_output(const char *format, ...)
{
    char line[LINE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    if (!is_writable() || output.dropped > 0 || !write_at(output.size, line, strlen(line))) {
        vs_output_drop(errno);
        return 0;
    }
    output.size += (off_t)strlen(line);
    return output.size;
}

void vs_output_amend(off_t offset, const char *text)
{
    (void)write_at(offset, text, strlen(text));
}

void vs_output_finish(void)
{
    output.has_exited = true;
    if (output.was_opened && output.file >= 0)
        (void)write_status();
}
