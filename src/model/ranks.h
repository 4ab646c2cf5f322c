/* The ranks of a job, as the names of their files show them: train-rank3.pickle, rank_03/run.vst.
 */
#ifndef VS_MODEL_RANKS_H
#define VS_MODEL_RANKS_H

#include <vramsim/job.h>

#include "model/workload.h"

/* The number after the last "rank" in a path, or -1. */
int vs_rank_in(const char *path);

/* The text with that number as "*". */
vs_workload vs_without_rank(const char *text);

typedef struct vs_job_place {
    size_t rank_count; /* of its job, under its policy; 0 if the run is of no job */
    size_t worst;      /* the index of the run that decides for those; its own if it is of no job */
} vs_job_place;

/* Finds the jobs among the runs: those that differ only in their rank, one of which, if only an
 * unread one, is 0. So the files lora-rank8 and lora-rank16 are none. A job's worst run is one that
 * fails, or else has the highest peak. Gives a place for each run, to free; NULL if the host is out
 * of memory. */
vs_job_place *vs_find_jobs(const vs_run_list *runs);

/* One file of a job. */
typedef struct vs_rank_file {
    int rank;
    bool is_read;
    uint64_t peak_reserved;
} vs_rank_file;

/* Sorts the files. Unless their names say "rank", numbers far apart are taken to show no gap. */
vs_rank_tally vs_tally_ranks(vs_rank_file *files, size_t count, bool are_named);

/* The ranks behind a job's worst run. */
typedef struct vs_job_outline {
    vs_rank_tally tally;
    uint64_t low, median, high; /* peak reserved */
} vs_job_outline;

/* `worst` is an index, as in `places`. False if the host is out of memory. */
bool vs_outline_job(const vs_run_list *runs, const vs_job_place *places, size_t worst,
                    vs_job_outline *outline);

/* Higher is worse, and counts for more than any peak. */
unsigned vs_run_trouble(const vs_run *run);

#endif
