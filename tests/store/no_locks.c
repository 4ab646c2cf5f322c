/* Preloaded, it makes every file lock fail as on a file system without them, with errno NO_LOCKS.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved */
int fcntl64(int descriptor, int command, ...)
{
    va_list arguments;
    va_start(arguments, command);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    if (command == F_SETLK || command == F_SETLKW || command == F_GETLK) {
        const char *name = getenv("NO_LOCKS");
        errno = name && strcmp(name, "ENOLCK") == 0 ? ENOLCK : ENOSYS;
        return -1;
    }
    int (*real)(int, int, ...);
    *(void **)&real = dlsym(RTLD_NEXT, "fcntl64");
    return real(descriptor, command, argument);
}
