/* Reads one message from plain text, in any of the wordings that PyTorch has had. */
#ifndef VS_IMPORT_MESSAGE_WORDINGS_H
#define VS_IMPORT_MESSAGE_WORDINGS_H

#include "import/message/phrase.h"

/* The patterns with which a message can start, in turn; NULL past the last. */
const char *vs_opening_at(size_t index);

/* Reads the message that starts at `at`, where one of those patterns matches. False if it has too
 * little to be one. Defaces each of its clauses that could start another, so that none is read
 * twice. Sets
 * `*system` if the message shows it. */
bool vs_read_message(char *at, vs_writer writer, vs_message *message, vs_log_system *system);

/* Fills in the frame and the phase from the traceback that ends at `at`, if one does. Sets
 * `*system` if its paths are those of Linux. */
void vs_read_traceback(const char *at, vs_writer writer, vs_message *message,
                       vs_log_system *system);

#endif
