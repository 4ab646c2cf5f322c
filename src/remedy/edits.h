/* The two functions of each what-if. One is applied only where its check finds no obstacle. */
#ifndef VS_REMEDY_EDITS_H
#define VS_REMEDY_EDITS_H

#include "remedy/layers.h"
#include "trace/edit.h"

/* Why a what-if does not apply. */
typedef struct vs_obstacle {
    const char *reason;   /* a static clause, such as "it has no CUDA graphs"; NULL if it applies */
    bool changes_nothing; /* the program would run as recorded; otherwise the effect is unknown */
} vs_obstacle;

typedef struct vs_edit_target {
    const vs_program *program;
    vs_layers layers; /* if a what-if needs them */
    unsigned gpus;    /* to shard over */
    vs_editor editor; /* not open during a check */
} vs_edit_target;

static inline vs_obstacle vs_applies(void)
{
    return (vs_obstacle){NULL, false};
}

static inline vs_obstacle vs_changes_nothing(const char *reason)
{
    return (vs_obstacle){reason, true};
}

static inline vs_obstacle vs_cannot_tell(const char *reason)
{
    return (vs_obstacle){reason, false};
}

#define VS_NO_STACKS "it has no Python stacks; record it with `vramsim record`"
#define VS_MID_RUN "it starts mid-run; record it from the start"

vs_obstacle vs_check_merge_streams(const vs_edit_target *target);
vs_obstacle vs_check_immediate_frees(const vs_edit_target *target);
vs_obstacle vs_check_no_empty_cache(const vs_edit_target *target);
vs_obstacle vs_check_free_earlier(const vs_edit_target *target);
vs_obstacle vs_check_share_pools(const vs_edit_target *target);
vs_obstacle vs_check_preallocate(const vs_edit_target *target);
vs_obstacle vs_check_fused_optimizer(const vs_edit_target *target);
vs_obstacle vs_check_recompute(const vs_edit_target *target);
vs_obstacle vs_check_shard(const vs_edit_target *target);

void vs_merge_streams(vs_edit_target *target);
void vs_make_frees_immediate(vs_edit_target *target);
void vs_drop_empty_cache(vs_edit_target *target);
void vs_free_earlier(vs_edit_target *target);
void vs_share_pools(vs_edit_target *target);
void vs_preallocate(vs_edit_target *target);
void vs_fuse_optimizer(vs_edit_target *target);
void vs_recompute(vs_edit_target *target);
void vs_shard(vs_edit_target *target);

#endif
