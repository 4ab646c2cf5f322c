#include "report/page/assets.h"

#include "base/arith.h"
#include "base/text.h"

typedef struct asset {
    const char *name;
    const unsigned char *text;
} asset;

#include "report-assets.inc"

const char *vs_asset(const char *name)
{
    for (size_t i = 0; i < VS_COUNT_OF(ASSETS); i++) {
        if (vs_equal(ASSETS[i].name, name))
            return (const char *)ASSETS[i].text;
    }
    return NULL;
}
