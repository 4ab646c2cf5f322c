/* What a snapshot holds beside its segments and entries: PyTorch's annotations, and the key
 * `vramsim` that `vramsim record` adds. */
#ifndef VS_IMPORT_SNAPSHOT_EXTRAS_H
#define VS_IMPORT_SNAPSHOT_EXTRAS_H

#include "import/snapshot/recording.h"

/* An event that is known by its time, not by an entry. It goes before the first entry that is not
 * earlier. An EMPTY_CACHE here stands in for the one that the releases after it would imply. */
typedef struct vs_interjection {
    uint64_t time_us;
    size_t earliest_entry; /* it also goes after all entries before this one */
    size_t position;       /* in the file, to keep equal times in order */
    vs_event_kind kind;
    uint32_t subject;
} vs_interjection;

typedef VS_ARRAY(vs_interjection) vs_interjections;

/* Those of the recording's GPU, by ascending time. */
vs_status vs_read_interjections(vs_recording *recording, vs_interjections *interjections);

/* recorder_key.c */

/* Appends the empty_cache calls that the recorder saw. */
vs_status vs_read_recorded_flushes(vs_recording *recording, vs_interjections *interjections);

/* Called last for each GPU, so that what was recorded can overrule what was inferred. */
vs_status vs_read_extras(vs_recording *recording);

#endif
