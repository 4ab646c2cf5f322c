#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"

int vs_write_all(int descriptor, const void *bytes, size_t size)
{
    const char *next = bytes;
    while (size > 0) {
        ssize_t written = write(descriptor, next, size);
        if (written < 0 && errno != EINTR)
            return errno;
        if (written > 0) {
            next += written;
            size -= (size_t)written;
        }
    }
    return 0;
}

static int write_in_place(const char *path, const void *bytes, size_t size)
{
    int descriptor = open(path, O_WRONLY | O_CLOEXEC);
    if (descriptor < 0)
        return errno;
    int cause = vs_write_all(descriptor, bytes, size);
    return close(descriptor) != 0 && !cause ? errno : cause;
}

/* Unlike mkstemp, this leaves the permissions to the umask. */
static int create_beside(const char *path, char **name)
{
    for (unsigned attempt = 0;; attempt++) {
        *name = vs_format("%s.%ld-%u.tmp", path, (long)getpid(), attempt);
        if (!*name) {
            errno = ENOMEM;
            return -1;
        }
        int descriptor = open(*name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (descriptor >= 0 || errno != EEXIST)
            return descriptor;
        free(*name);
    }
}

static int write_and_rename(const char *path, const struct stat *old, const void *bytes,
                            size_t size)
{
    char *temporary;
    int descriptor = create_beside(path, &temporary);
    int cause = descriptor < 0 ? errno : vs_write_all(descriptor, bytes, size);
    if (descriptor >= 0) {
        if (old)
            (void)fchmod(descriptor, old->st_mode & 0777);
        if (!cause && fsync(descriptor) != 0)
            cause = errno;
        if (close(descriptor) != 0 && !cause)
            cause = errno;
        if (!cause && rename(temporary, path) != 0)
            cause = errno;
        if (cause)
            (void)unlink(temporary);
    }
    free(temporary);
    return cause;
}

static int replace(const char *path, const void *bytes, size_t size)
{
    struct stat old;
    if (stat(path, &old) != 0)
        return write_and_rename(path, NULL, bytes, size);
    if (!S_ISREG(old.st_mode))
        return write_in_place(path, bytes, size);
    char *target = realpath(path, NULL);
    int cause = target ? write_and_rename(target, &old, bytes, size) : errno;
    free(target);
    return cause;
}

vs_status vs_replace_file(const char *path, const void *bytes, size_t size, vs_error *error)
{
    int cause = replace(path, bytes, size);
    if (!cause)
        return VS_OK;
    bool wrong_path = cause == ENOENT || cause == EISDIR || cause == ENOTDIR;
    return vs_fail(error, wrong_path ? VS_BAD_INPUT : VS_ENVIRONMENT, "cannot write %s: %s", path,
                   strerror(cause));
}
