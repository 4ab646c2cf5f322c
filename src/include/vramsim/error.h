/* Statuses and error messages. Header-only, so that a plugin need not link to the library. */
#ifndef VRAMSIM_ERROR_H
#define VRAMSIM_ERROR_H

#include <stdarg.h>
#include <stdio.h>

/* Marks a function that the shared library exports. */
#ifdef __cplusplus
#define VS_API extern "C" __attribute__((visibility("default")))
#else
#define VS_API extern __attribute__((visibility("default")))
#endif

#define VS_PRINTF(format_index, first_index) \
    __attribute__((format(printf, format_index, first_index)))

typedef enum vs_status {
    VS_OK = 0,
    VS_DEVICE_FULL = 1,  /* the GPU has no room: an answer between policy and device, no fault */
    VS_BAD_INPUT = 2,    /* a file, name, option or argument is wrong */
    VS_NO_MEMORY = 3,    /* the host is out of memory */
    VS_ENVIRONMENT = 4,  /* the machine lacks something: a GPU, disk space, a compiler */
    VS_POLICY_FAULT = 5, /* a policy broke an invariant, crashed or hung */
    VS_CANCELLED = 6     /* the caller asked to stop */
} vs_status;

#define VS_ERROR_LENGTH 768

typedef struct vs_error {
    vs_status status;
    char message[VS_ERROR_LENGTH]; /* names the cause; no final newline */
} vs_error;

VS_PRINTF(3, 4)
static inline void vs_error_set(vs_error *error, vs_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    error->status = status;
    (void)vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
}

/* Fills in `error` and yields `status`, for `return vs_fail(...)`. */
#define vs_fail(error, status, ...) (vs_error_set(error, status, __VA_ARGS__), (vs_status)(status))

#define vs_fail_no_memory(error) vs_fail(error, VS_NO_MEMORY, "out of host memory")

/* Returns from the enclosing function unless `call` gives VS_OK. */
#define VS_TRY(call)                  \
    do {                              \
        vs_status vs_tried_ = (call); \
        if (vs_tried_ != VS_OK)       \
            return vs_tried_;         \
    } while (0)

#endif
