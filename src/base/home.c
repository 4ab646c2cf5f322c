#include "base/home.h"

#include "base/text.h"

#define SEPARATORS "/\\"
#define PUNCTUATION "\t\r\n\"'`,:;=()[]<>|" /* that ends a path in prose */

/* How many folders may stand above the one that holds the homes, as in /mnt/c/Users. */
#define MOUNT_DEPTH 3

static bool is_one_of(char byte, const char *bytes)
{
    return byte != '\0' && strchr(bytes, byte);
}

static size_t name_length(const char *text)
{
    return strcspn(text, SEPARATORS PUNCTUATION " ");
}

/* Past the separator at `text`, or NULL if there is none. Quoted text doubles its backslashes. */
static const char *enter(const char *text)
{
    if (*text == '\\')
        return text + strspn(text, "\\");
    return *text == '/' ? text + 1 : NULL;
}

static bool holds_homes(const char *name)
{
    size_t length = name_length(name);
    if (vs_starts_with(name, "home"))
        return length == 4 + strspn(name + 4, "s0123456789");
    return length == 5 && (vs_starts_with(name, "Users") || vs_starts_with(name, "users"));
}

/* /home/users/ann, or /homes/a/ann. */
static bool groups_homes(const char *name)
{
    bool is_initial = name_length(name) == 1 && name[1] == '/' && name[2] == name[0] &&
                      name[2 + name_length(name + 2)] == '/';
    return is_initial || (holds_homes(name) && enter(name + name_length(name)));
}

/* The end of the user's name that follows `folder`. On Windows and macOS it can have spaces. */
static const char *skip_user(const char *folder, const char *name)
{
    for (int level = 0; level < 2 && groups_homes(name); level++)
        name = enter(name + name_length(name));
    const char *end = name + strcspn(name, SEPARATORS "\t\r\n\",:;<>|");
    bool has_spaces = *folder == 'U' && end > name && end[-1] != ' ' && enter(end);
    return has_spaces ? end : name + name_length(name);
}

/* The end of the home folder that `path` starts with, or NULL. */
static const char *skip_home(const char *path, const char *own_home)
{
    size_t own = own_home ? strlen(own_home) : 0;
    while (own > 0 && own_home[own - 1] == '/')
        own--;
    if (own > 0 && strncmp(path, own_home, own) == 0 && name_length(path + own) == 0)
        return path + own;
    if (vs_starts_with(path, "/root") && name_length(path + 5) == 0)
        return path + 5;

    bool has_drive = (*path | ' ') >= 'a' && (*path | ' ') <= 'z' && path[1] == ':';
    const char *folder = enter(has_drive ? path + 2 : path);
    for (int depth = 0; folder && name_length(folder) > 0 && depth <= MOUNT_DEPTH; depth++) {
        const char *next = enter(folder + name_length(folder));
        if (next && holds_homes(folder)) {
            const char *end = skip_user(folder, next);
            /* /app/users/views.py is a file, not a user. */
            return end > next && (depth == 0 || enter(end)) ? end : NULL;
        }
        folder = next;
    }
    return NULL;
}

void vs_shorten_homes(char *text, const char *own_home)
{
    char *out = text;
    for (const char *in = text; *in;) {
        bool starts_path = out == text || is_one_of(out[-1], PUNCTUATION " ") ||
                           (out - text >= 7 && memcmp(out - 7, "file://", 7) == 0);
        const char *end = starts_path ? skip_home(in, own_home) : NULL;
        if (end) {
            *out++ = '~';
            in = end;
        } else {
            *out++ = *in++;
        }
    }
    *out = '\0';
}
