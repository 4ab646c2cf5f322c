/* Which run of one set stands for the same thing as which run of another. */
#ifndef VS_ANALYZE_COMPARE_PAIRING_H
#define VS_ANALYZE_COMPARE_PAIRING_H

#include <vramsim/compare.h>

#define VS_NO_PARTNER SIZE_MAX

typedef struct vs_partner {
    size_t index;        /* in the other list, or VS_NO_PARTNER */
    bool superseded;     /* as in vs_unpaired; it then has no partner */
    bool guessed;        /* several runs were alike, and the latest was taken */
    bool is_covered;     /* it has no partner, but a run of the new side stands for its allocator */
    bool is_lesser_rank; /* another run of its job stands for it; it then has no partner */
    size_t rank_count;   /* of the job that it stands for, or 0 */
} vs_partner;

typedef struct vs_pairing {
    const vs_run_list *runs[VS_SIDE_COUNT];
    bool one_workload;                   /* pair the runs whatever their workloads are called */
    bool base_is_current;                /* no base run supersedes another */
    vs_partner *partners[VS_SIDE_COUNT]; /* the result: one for each run */
} vs_pairing;

/* False if the host is out of memory. Clear the pairing afterwards either way. */
bool vs_pair_up(vs_pairing *pairing);
void vs_pairing_clear(vs_pairing *pairing);

#endif
