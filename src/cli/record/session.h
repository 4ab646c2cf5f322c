/* What `vramsim record` and the recorders in tools/record agree on.
 *
 * Each recorded process writes VRAMSIM_RECORD_STEM + a tag + VRAMSIM_RECORD_SUFFIX. Its tag is
 * "-rankN" under a launcher and otherwise "". It claims the tag by creating the file "trace" + tag
 * in the folder VRAMSIM_RECORD_CLAIMS, and adds "-pidN" if another process was first. Once its
 * trace exists it writes to the claim, so that a file from an earlier run is never taken for new.
 */
#ifndef VS_CLI_RECORD_SESSION_H
#define VS_CLI_RECORD_SESSION_H

#include "base/array.h"
#include "cli/cli.h"

typedef struct vs_session {
    char *stem; /* the output as the user named it, up to the first dot of its last part */
    const char *suffix;
    char *claims; /* NULL until the folder exists */
    VS_ARRAY(char *) traces;
} vs_session;

/* Sets the variables above. Close the session afterwards, whatever the status. */
vs_status vs_session_open(vs_session *session, const char *output, vs_error *error);

/* Lists the traces that were written, in the order of their tags. */
vs_status vs_session_collect(vs_session *session, vs_error *error);
void vs_session_close(vs_session *session);

#endif
