#include "import/wrong_file.h"

#include "base/arith.h"
#include "import/format.h"

#define HOW_TO_RECORD                                                                  \
    "record a trace with torch.cuda.memory._record_memory_history() and save it with " \
    "torch.cuda.memory._dump_snapshot()"
#define WEIGHTS ", which holds weights, not allocations; " HOW_TO_RECORD
#define PPROF                                                                                \
    "it is a pprof profile, as jax.profiler.save_device_memory_profile() writes, which has " \
    "totals "                                                                                \
    "but no order of allocations; " VS_HOW_TO_RECORD_JAX
#define XPLANE                                                              \
    "it is an XPlane profile of JAX or TensorFlow, which vramsim does not " \
    "read; " VS_HOW_TO_RECORD_JAX
#define UNPACK "; unpack it first (gzip and zstd are read as they are)"

typedef struct signature {
    size_t offset;
    const char *bytes;
    const char *also; /* text that must be somewhere in the head; may be NULL */
    const char *message;
} signature;

static const signature signatures[] = {
    {0, "PK\3\4", "/data.pkl",
     "it is a file written by torch.save, most likely a model checkpoint" WEIGHTS},
    {0, "\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20", NULL,
     "it is a file written by torch.save, most likely a model checkpoint" WEIGHTS},
    {0, "GGUF", NULL, "it is a GGUF model" WEIGHTS},
    {0, "\x89HDF", NULL, "it is an HDF5 file, not a trace"},
    {0, "\x93NUMPY", NULL, "it is a NumPy array, not a trace"},
    {0, "PK\3\4", ".npy", "it is an archive of NumPy arrays, not a trace"},
    {0, "PK\3\4", "xl/", "it is an Excel workbook; save the sheet as CSV"},
    {0, "\xd0\xcf\x11\xe0", NULL, "it is an old Office document; save a sheet as CSV"},
    {0, "PK\3\4", "opendocument", "it is an OpenDocument file; save a sheet as CSV"},
    {0, "PK\3\4", NULL, "it is a zip archive" UNPACK},
    {257, "ustar", NULL, "it is a tar archive; unpack it, and name the traces inside"},
    {0, "\xfd\x37zXZ", NULL, "it is compressed with xz" UNPACK},
    {0, "BZh", "1AY&SY", "it is compressed with bzip2" UNPACK},
    {0, "\x04\x22\x4d\x18", NULL, "it is compressed with lz4" UNPACK},
    {0, "7z\xbc\xaf", NULL, "it is a 7-Zip archive" UNPACK},
    {0, "\x1f\x8b", NULL, "it is compressed twice; unpack it once"},
    {0, "\x28\xb5\x2f\xfd", NULL, "it is compressed twice; unpack it once"},
    {0, "NVIDIA Tegra Profiler Report", NULL,
     "it is an Nsight Systems report; export it with: nsys export --type sqlite FILE"},
    {0, "version https://git-lfs", NULL,
     "it is a Git LFS pointer that stands in for the real file; fetch that with: git lfs pull"},
    {0, "\177ELF", NULL,
     "it is a program or a library, not a trace; to trace a program, use: vramsim record"},
    {0, "\x89PNG", NULL, "it is a PNG image, not a trace"},
    {0, "\xff\xd8\xff", NULL, "it is a JPEG image, not a trace"},
    {0, "%PDF", NULL, "it is a PDF document, not a trace"},
    {0, "PAR1", NULL, "it is a Parquet table, not a trace"},
};

/* What no signature gives away; only for files that nothing recognized. */
static const signature hints[] = {
    {0, "", "NVIDIA-SMI",
     "it is the output of nvidia-smi, which has no allocations; " HOW_TO_RECORD},
    {0, "\n\4\10", NULL, PPROF},
    {0, "", "\62\5bytes", PPROF},
    {0, "", "\62\5count", PPROF},
    {0, "\n", "/host:", XPLANE},
    {0, "\n", "/device:", XPLANE},
    {0, "heap profile:", NULL, "it is a heap profile for pprof, which has totals of host memory"},
    {0, "", "<svg",
     "it is an SVG image, such as a flame graph; use the snapshot that it came from"},
    {0, "<", NULL, "it is XML or HTML, not a trace; a download may have saved an error page"},
    {0, "```", NULL, "it is wrapped in a Markdown code fence; remove the lines of backticks"},
    {0, "/", "{", "it starts with a comment, which JSON does not allow"},
    {0, "", "\033[", "it is terminal output with colour codes in it, not a trace"},
    {0, "40", "Not Found", "it is a web server's error message; the download failed"},
    {0, "Thread", "allocate",
     "it looks like an RMM log that has lost one of the columns Action, Pointer and Size"},
    {0, "", ",allocate,0x",
     "it looks like an RMM log without its first line, Thread,Time,Action,Pointer,Size,Stream"},
    {0, "(", "segments",
     "it looks like a pickle of protocol 0; save the snapshot with pickle's default protocol"},
};

static const char *look_up(const signature *table, size_t count, const uint8_t *head, size_t size)
{
    for (const signature *entry = table; entry < table + count; entry++) {
        size_t length = strlen(entry->bytes);
        if (size >= entry->offset + length &&
            memcmp(head + entry->offset, entry->bytes, length) == 0 &&
            (!entry->also || vs_head_contains(head, size, entry->also)))
            return entry->message;
    }
    return NULL;
}

/* The length of a JSON header, in 8 little-endian bytes, and then that header. */
static bool is_safetensors(const uint8_t *head, size_t size)
{
    return size >= 10 && memcmp(head + 4, "\0\0\0\0{\"", 6) == 0;
}

/* Four ASCII characters, each with one zero byte beside it or three. */
static bool is_unmarked_wide_text(const uint8_t *head, size_t size)
{
    for (size_t width = 2; width <= 4 && size >= 4 * width; width *= 2) {
        size_t first = *head ? 0 : width - 1;
        size_t at = 0;
        while (at < 4 * width &&
               (at % width == first ? head[at] >= '\t' && head[at] <= '~' : head[at] == 0))
            at++;
        if (at == 4 * width)
            return true;
    }
    return false;
}

const char *vs_identify_wrong_file(const uint8_t *head, size_t size)
{
    if (size == 0)
        return "it is empty; the program that was to write it may have failed, or still be running";
    if (is_safetensors(head, size))
        return "it is a safetensors model" WEIGHTS;
    const char *message = look_up(signatures, VS_COUNT_OF(signatures), head, size);
    if (!message && is_unmarked_wide_text(head, size))
        return "it looks like UTF-16 or UTF-32 without a byte order mark; save it as UTF-8";
    return message;
}

const char *vs_guess_wrong_file(const uint8_t *head, size_t size)
{
    size_t zeros = 0;
    while (zeros < size && head[zeros] == 0)
        zeros++;
    if (zeros == size)
        return "it starts with nothing but zero bytes, as an unfinished download or a crash leaves";
    if (vs_head_skip_space(head, size, 0) == size)
        return "it holds nothing but white space";
    const char *hint = look_up(hints, VS_COUNT_OF(hints), head, size);
    if (hint)
        return hint;
    if (memchr(head, 0, size))
        return "it is binary data in no format that vramsim reads: those are PyTorch snapshots, "
               "profiler traces, RMM logs, Nsight Systems exports and vramsim's own traces";
    return "it is text in no format that vramsim reads: not JSON, not an RMM log (which has the "
           "columns Action, Pointer and Size), and not a text trace (which starts with a statement "
           "such as 'alloc x 20MiB')";
}
