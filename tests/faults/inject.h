/* Faults on demand, for a program that is linked with --wrap for each function in inject.c. They
 * also reach SQLite's allocations and writes. For one thread only. */
#ifndef VS_TESTS_INJECT_H
#define VS_TESTS_INJECT_H

#include <stdbool.h>
#include <stddef.h>

typedef enum fault_kind {
    FAULT_NONE,
    FAULT_ONE_ALLOCATION, /* the Nth fails */
    FAULT_NO_MORE_MEMORY, /* and every one after it */
    FAULT_ONE_WRITE,
    FAULT_DISK_FULL,
    FAULT_KILL /* the process is killed halfway through the Nth write */
} fault_kind;

/* Call it once, before any use of SQLite. `ordinal` counts from 1. */
void inject_fault(fault_kind kind, size_t ordinal);

bool fault_was_met(void);

/* Whether anything allocated since inject_fault is still allocated. */
bool has_leaked(void);

#endif
