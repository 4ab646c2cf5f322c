#include "faults/inject.h"

#include <errno.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void *__real_malloc(size_t size);
void *__real_realloc(void *old, size_t size);
void __real_free(void *block);
ssize_t __real_write(int descriptor, const void *bytes, size_t size);

void *__wrap_malloc(size_t size);
void *__wrap_calloc(size_t count, size_t size);
void *__wrap_realloc(void *old, size_t size);
void *__wrap_reallocarray(void *old, size_t count, size_t size);
char *__wrap_strdup(const char *text);
char *__wrap_strndup(const char *text, size_t most);
void __wrap_free(void *block);
ssize_t __wrap_write(int descriptor, const void *bytes, size_t size);

enum {
    MOST_LIVE = 1 << 16
};

static fault_kind fault;
static size_t calls_left;
static bool met;
static sqlite3_mem_methods sqlite_allocator;

/* A list, not a count, because the C library also allocates blocks that the program frees. */
static void *live[MOST_LIVE];
static size_t live_count;

static bool strikes(fault_kind once, fault_kind lasting)
{
    if (fault != once && fault != lasting)
        return false;
    if (met)
        return fault == lasting;
    met = --calls_left == 0;
    return met;
}

/* Memory */

static bool allocation_fails(void)
{
    if (!strikes(FAULT_ONE_ALLOCATION, FAULT_NO_MORE_MEMORY))
        return false;
    errno = ENOMEM;
    return true;
}

static void *remember(void *block)
{
    if (live_count == MOST_LIVE)
        abort();
    if (block)
        live[live_count++] = block;
    return block;
}

static void forget(uintptr_t block)
{
    for (size_t i = live_count; i-- > 0;) {
        if ((uintptr_t)live[i] == block) {
            live[i] = live[--live_count];
            return;
        }
    }
}

void *__wrap_malloc(size_t size)
{
    return allocation_fails() ? NULL : remember(__real_malloc(size));
}

void *__wrap_calloc(size_t count, size_t size)
{
    size_t total;
    void *block = __builtin_mul_overflow(count, size, &total) ? NULL : __wrap_malloc(total);
    return block ? memset(block, 0, total) : NULL;
}

void *__wrap_realloc(void *old, size_t size)
{
    if (allocation_fails())
        return NULL;
    forget((uintptr_t)old);
    return remember(__real_realloc(old, size));
}

void *__wrap_reallocarray(void *old, size_t count, size_t size)
{
    size_t total;
    return __builtin_mul_overflow(count, size, &total) ? NULL : __wrap_realloc(old, total);
}

char *__wrap_strndup(const char *text, size_t most)
{
    size_t length = strnlen(text, most);
    char *copy = __wrap_calloc(length + 1, 1);
    return copy ? memcpy(copy, text, length) : NULL;
}

char *__wrap_strdup(const char *text)
{
    return __wrap_strndup(text, strlen(text));
}

void __wrap_free(void *block)
{
    forget((uintptr_t)block);
    __real_free(block);
}

static void *sqlite_malloc(int size)
{
    return allocation_fails() ? NULL : sqlite_allocator.xMalloc(size);
}

static void *sqlite_realloc(void *old, int size)
{
    return allocation_fails() ? NULL : sqlite_allocator.xRealloc(old, size);
}

/* Writes */

static bool is_killed(void)
{
    return strikes(FAULT_KILL, FAULT_KILL);
}

static bool write_fails(void)
{
    if (!strikes(FAULT_ONE_WRITE, FAULT_DISK_FULL))
        return false;
    errno = ENOSPC;
    return true;
}

ssize_t __wrap_write(int descriptor, const void *bytes, size_t size)
{
    if (is_killed()) {
        (void)__real_write(descriptor, bytes, size / 2);
        (void)raise(SIGKILL);
    }
    return write_fails() ? -1 : __real_write(descriptor, bytes, size);
}

static ssize_t sqlite_write(int descriptor, const void *bytes, size_t size, off64_t offset)
{
    if (is_killed() && pwrite64(descriptor, bytes, size / 2, offset) >= 0)
        (void)raise(SIGKILL);
    return write_fails() ? -1 : pwrite64(descriptor, bytes, size, offset);
}

/* Builds of SQLite differ in which call they write with. */
static void hook_sqlite(void)
{
    sqlite3_shutdown();
    sqlite3_config(SQLITE_CONFIG_GETMALLOC, &sqlite_allocator);
    sqlite3_mem_methods faulty = sqlite_allocator;
    faulty.xMalloc = sqlite_malloc;
    faulty.xRealloc = sqlite_realloc;
    sqlite3_config(SQLITE_CONFIG_MALLOC, &faulty);
    sqlite3_vfs *files = sqlite3_vfs_find(NULL);
    files->xSetSystemCall(files, "write", (sqlite3_syscall_ptr)__wrap_write);
    files->xSetSystemCall(files, "pwrite", (sqlite3_syscall_ptr)sqlite_write);
    files->xSetSystemCall(files, "pwrite64", (sqlite3_syscall_ptr)sqlite_write);
}

void inject_fault(fault_kind kind, size_t ordinal)
{
    hook_sqlite();
    live_count = 0;
    fault = kind;
    calls_left = ordinal;
}

bool fault_was_met(void)
{
    return met;
}

bool has_leaked(void)
{
    sqlite3_shutdown();
    return live_count > 0 || sqlite3_memory_used() > 0;
}
