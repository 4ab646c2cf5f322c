#include "model/workload.h"

#include "base/text.h"

static bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

char *vs_workload_name(const char *path)
{
    if (vs_equal(path, "-"))
        return strdup("stdin");
    const char *name = vs_base_name(path);
    name += strspn(name, ".");
    size_t length = strcspn(name, ".");
    while (name[length] && is_digit(name[length - 1]) && is_digit(name[length + 1]))
        length += 1 + strcspn(name + length + 1, ".");
    return strndup(name, length);
}
