/* A change holds for a whole job, so what was tried on one rank is replayed on the others. */
#ifndef VS_ANALYZE_RECOMMEND_PEERS_H
#define VS_ANALYZE_RECOMMEND_PEERS_H

#include "analyze/recommend/trial.h"

/* A change, with its trial on the recommender's own rank. */
typedef struct vs_proposal {
    const vs_loaded_policy *policy; /* NULL is each rank's current one */
    unsigned edit;                  /* a set of what-ifs, or 0 */
    vs_trial *trial;
} vs_proposal;

/* Gives each trial the worst figures of any rank, each under its own terms. It reads every peer
 * once, and does nothing if there are none. */
vs_status vs_try_on_peers(const vs_recommender *recommender, const vs_proposal *proposals,
                          size_t count, vs_error *error);

#endif
