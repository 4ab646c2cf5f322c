#include "cli/target.h"

#include "base/arith.h"
#include "base/text.h"

vs_target vs_target_by_name(const char *path, vs_target fallback)
{
    static const struct {
        const char *suffix;
        vs_target meaning;
    } suffixes[] = {
        {".speedscope.json", VS_TARGET_SPEEDSCOPE},
        {".trace", VS_TARGET_TEXT},
        {".txt", VS_TARGET_TEXT},
        {".vst", VS_TARGET_BINARY},
        {".bin", VS_TARGET_BINARY},
        {".pickle", VS_TARGET_SNAPSHOT},
        {".pkl", VS_TARGET_SNAPSHOT},
        {".json", VS_TARGET_UNWRITABLE},
        {".csv", VS_TARGET_UNWRITABLE},
        {".html", VS_TARGET_UNWRITABLE},
        {".sqlite", VS_TARGET_UNWRITABLE},
        {".gz", VS_TARGET_UNWRITABLE},
        {".zst", VS_TARGET_UNWRITABLE},
    };
    for (size_t i = 0; i < VS_COUNT_OF(suffixes); i++) {
        if (vs_ends_with(path, suffixes[i].suffix))
            return suffixes[i].meaning;
    }
    return fallback;
}
