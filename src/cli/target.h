/* The form of trace that the name of an output file asks for. */
#ifndef VS_CLI_TARGET_H
#define VS_CLI_TARGET_H

#include <vramsim/convert.h>

typedef enum vs_target {
    VS_TARGET_TEXT = VS_FORM_TEXT,
    VS_TARGET_BINARY = VS_FORM_BINARY,
    VS_TARGET_SNAPSHOT = VS_FORM_SNAPSHOT,
    VS_TARGET_SPEEDSCOPE = VS_FORM_SPEEDSCOPE,
    VS_TARGET_UNWRITABLE /* the name promises something that no trace is written as */
} vs_target;

/* `fallback` if the suffix says nothing. */
vs_target vs_target_by_name(const char *path, vs_target fallback);

#endif
