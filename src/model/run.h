/* Helpers for the code that fills in a vs_run: the replay, the analyses and the store. */
#ifndef VS_MODEL_RUN_H
#define VS_MODEL_RUN_H

#include <vramsim/replay.h>

#include "model/notes.h"

/* Without its label, date, workload and measurements. NULL if the host is out of
 * memory. */
vs_run *vs_run_copy(const vs_run *run);

/* Gives `run` the trace, label and workload of `original`. False if the host is out of memory. */
bool vs_run_file_like(vs_run *run, const vs_run *original);

/* False if the host is out of memory. */
VS_PRINTF(2, 3) bool vs_run_add_note(vs_run *run, const char *format, ...);

bool vs_run_has_note(const vs_run *run, const char *note);

#define VS_NOTE_LACKS_AGES                                                                        \
    "Garbage collection goes by the ages of cached blocks, which a recording begun mid-run does " \
    "not show."

/* On a recording that ends out of memory. Stored runs are told by these words. */
#define VS_NOTE_REST_FITS                                                                       \
    "The figures end at the failed request. The rest of that step, as completed ones show it, " \
    "fits too; a later, larger batch would need more."
#define VS_NOTE_REST_FAILS                                                                      \
    "The figures end at the failed request. The rest of that step, as completed ones show it, " \
    "runs out of memory."

static inline bool vs_profile_is_known(const vs_profile *profile)
{
    return profile->granularity != 0;
}

/* NULL if it is unknown. */
static inline const vs_profile *vs_run_profile(const vs_run *run)
{
    return vs_profile_is_known(&run->spec.profile) ? &run->spec.profile : NULL;
}

/* Whether they give the same results. NULL is the built-in profile. */
bool vs_same_profile(const vs_profile *a, const vs_profile *b);

/* Whether it, or the run that it repeats, comes from a database. */
static inline bool vs_run_is_stored(const vs_run *run)
{
    return *run->spec.trace_hash != '\0';
}

/* The names of the flags as a JSON list, for the caller to free. NULL if the host is out of memory.
 */
char *vs_flags_json(unsigned flags, const char *(*name)(unsigned flag));

void vs_metric_set(vs_metrics *metrics, const vs_metric_field *field, uint64_t value);

/* NULL if there is none. */
const vs_metric_field *vs_metric_named(const char *name);

#endif
