/* Which of its runs a group is about. */
#include "report/page/sections.h"

/* Whether the history is what the group is about, and not two releases among many policies. */
static bool is_mostly_history(const vs_run_group *group)
{
    size_t count = 0;
    for (size_t i = 0; group->history && i < group->history->step_count; i++)
        count += group->history->steps[i].runs.count;
    return group->history && count > group->runs.count / 2;
}

static const vs_run *last_run_of(const vs_history *history, const vs_history_series *series)
{
    const vs_history_point *last = series->points + history->step_count - 1;
    while (!last->run)
        last--;
    return last->run;
}

const vs_history_series *vs_main_series(const vs_run_group *group)
{
    for (size_t i = 0; is_mostly_history(group) && i < group->history->series_count; i++) {
        const vs_history_series *series = &group->history->series[i];
        if (vs_group_has_series(group, series) &&
            series->first != last_run_of(group->history, series))
            return series;
    }
    return NULL;
}

bool vs_find_change(const vs_run_group *group, const vs_run *ends[VS_SIDE_COUNT])
{
    const vs_history_series *series = vs_main_series(group);
    if (!group->pair && !series)
        return false;
    ends[VS_BASE] = series ? series->first : group->pair->runs[VS_BASE];
    ends[VS_NEW] = series ? last_run_of(group->history, series) : group->pair->runs[VS_NEW];
    return true;
}

const vs_run *vs_subject_of(const vs_run_group *group)
{
    const vs_run *ends[VS_SIDE_COUNT];
    if (vs_find_change(group, ends) && (!group->detail_count || vs_detail_of(group, ends[VS_NEW])))
        return ends[VS_NEW];
    return group->detail_count ? group->details[0].run : group->runs.items[0];
}

const vs_run *vs_origin_of(const vs_run_group *group)
{
    const vs_run *ends[VS_SIDE_COUNT];
    return vs_find_change(group, ends) ? ends[VS_BASE] : group->runs.items[0];
}
