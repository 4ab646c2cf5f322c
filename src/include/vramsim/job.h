/* A job: several traces, one for each rank, that get one answer. */
#ifndef VRAMSIM_JOB_H
#define VRAMSIM_JOB_H

#include <vramsim/explain.h>
#include <vramsim/program.h>
#include <vramsim/tune.h>

/* Of a file with several GPUs, the worst stands for the rank. */
typedef struct vs_rank {
    int rank; /* the number after "rank" in its path, or in which the paths differ; else its place
               */
    char *trace;
    const vs_trace *given; /* the caller's; NULL for a file */
    int gpu;
    bool oom;               /* the replay runs out of memory, or the recording did */
    uint64_t peak_reserved; /* under the batch's first policy and its conditions */
    uint64_t min_capacity;  /* under that policy; only for fit and tune, and 0 if it is unknown */
    uint64_t floor;         /* the most that live tensors need at once */
    uint64_t roles[VS_ROLE_COUNT]; /* their bytes then */
    uint64_t requests;
    bool leaks;             /* on any of its GPUs */
    bool has_too_few_steps; /* on any of them, to show a leak */
    size_t gpu_count;       /* of its trace */
} vs_rank;

typedef struct vs_rank_tally {
    size_t total; /* with those that are damaged, or that a gap in the numbers shows */
    size_t read;
    int first_absent; /* the lowest of the others, if there are any */
} vs_rank_tally;

typedef struct vs_job {
    vs_rank *ranks; /* ascending */
    size_t rank_count;
    const vs_rank
        *worst; /* one that fails; else it needs the most capacity, or reserves the most */
    const vs_rank *median; /* in the same order */
    vs_rank_tally tally;

    /* Failures passed to the batch's on_failure. With any, or with a rank absent, the verdicts
     * below hold only for the ranks that were read, and whether the job fits is unknown. */
    size_t unread;

    /* One of these is set. */
    vs_explanations *explanations; /* of the worst rank */
    vs_fits *fits;                 /* for each policy, of the rank that needs the most under it */
    vs_tunings *tunings;           /* each candidate with the most that any rank needs */

    /* The ranks that advice and candidates were replayed on. That is all, except for the advice
     * to a large job with no failure and no given capacity or limit: then the fullest. */
    size_t judged_ranks;
} vs_job;

/* Whether every rank was read. */
VS_API bool vs_job_is_whole(const vs_job *surveyed);

/* Whether the batch has a folder, or several inputs. */
VS_API bool vs_is_job(const vs_batch *batch);

/* Like vs_explain, vs_find_fits and vs_tune. What a folder holds besides traces is passed over. Of
 * the files, only one for each thread is in memory at a time. */
VS_API vs_status vs_explain_job(const vs_batch *batch, const vs_explain_options *options,
                                vs_job **job, vs_error *error);
VS_API vs_status vs_fit_job(const vs_batch *batch, const vs_fit_options *options, vs_job **job,
                            vs_error *error);
VS_API vs_status vs_tune_job(const vs_batch *batch, const vs_tune_options *options, vs_job **job,
                             vs_error *error);
VS_API void vs_job_free(vs_job *job);

/* The summary, and then the answer. `top` is as in vs_explanations_document. */
VS_API vs_status vs_job_document(const vs_job *job, size_t top, vs_document **document,
                                 vs_error *error);

/* For a job from vs_explain_job: the same JSON, but one screen of text. If the worst rank is a
 * file, that ends in the command that explains it in full, with `arguments` after its path. */
VS_API vs_status vs_brief_job_document(const vs_job *job, const char *const *arguments,
                                       size_t argument_count, vs_document **document,
                                       vs_error *error);

#endif
