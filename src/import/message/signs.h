/* Phrases, anywhere in a log, that tell its platform, or that it is about some other shortage. */
#ifndef VS_IMPORT_MESSAGE_SIGNS_H
#define VS_IMPORT_MESSAGE_SIGNS_H

#include <vramsim/message.h>

typedef struct vs_sign {
    const char *pattern;
    vs_log_device device;
    bool expands;
    bool is_deployed;
    const char *hint; /* for a log with no message; an earlier sign's is the better */
} vs_sign;

/* NULL past the last. */
const vs_sign *vs_sign_at(size_t index);

#endif
