/* Keeps, of the messages of a log, those that are worth explaining. */
#ifndef VS_IMPORT_MESSAGE_COLLECTION_H
#define VS_IMPORT_MESSAGE_COLLECTION_H

#include <vramsim/message.h>

#include "base/map.h"

/* Starts out zeroed. */
typedef struct vs_collection {
    vs_log log;
    vs_map places; /* from a rank and a GPU to an index of the log */
} vs_collection;

/* Keeps the last message of each rank and GPU, of the kind that says most: an error with its
 * figures, then counters that show a failure, an error that was cut short, and any counters. False
 * if the host is out of memory. */
bool vs_collect_message(vs_collection *collection, const vs_message *message);

/* Drops what a launcher repeated of a rank's error. No message may follow. */
void vs_drop_echoes(vs_log *log);

#endif
