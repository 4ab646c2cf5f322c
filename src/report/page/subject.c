/* Which of its runs a chapter is about. */
#include "report/page/sections.h"

/* Whether the history is what the chapter is about, and not two releases among many policies. */
static bool is_mostly_history(const vs_chapter *chapter)
{
    size_t count = 0;
    for (size_t i = 0; chapter->history && i < chapter->history->step_count; i++)
        count += chapter->history->steps[i].runs.count;
    return chapter->history && count > chapter->runs.count / 2;
}

static const vs_run *last_run_of(const vs_history *history, const vs_history_series *series)
{
    const vs_history_point *last = series->points + history->step_count - 1;
    while (!last->run)
        last--;
    return last->run;
}

const vs_history_series *vs_main_series(const vs_chapter *chapter)
{
    for (size_t i = 0; is_mostly_history(chapter) && i < chapter->history->series_count; i++) {
        const vs_history_series *series = &chapter->history->series[i];
        if (vs_chapter_has_series(chapter, series) &&
            series->first != last_run_of(chapter->history, series))
            return series;
    }
    return NULL;
}

bool vs_find_change(const vs_chapter *chapter, const vs_run *ends[VS_SIDE_COUNT])
{
    const vs_history_series *series = vs_main_series(chapter);
    if (!chapter->pair && !series)
        return false;
    ends[VS_BASE] = series ? series->first : chapter->pair->runs[VS_BASE];
    ends[VS_NEW] = series ? last_run_of(chapter->history, series) : chapter->pair->runs[VS_NEW];
    return true;
}

const vs_run *vs_subject_of(const vs_chapter *chapter)
{
    const vs_run *ends[VS_SIDE_COUNT];
    if (vs_find_change(chapter, ends) &&
        (!chapter->portrait_count || vs_portrait_of(chapter, ends[VS_NEW])))
        return ends[VS_NEW];
    return chapter->portrait_count ? chapter->portraits[0].run : chapter->runs.items[0];
}

const vs_run *vs_origin_of(const vs_chapter *chapter)
{
    const vs_run *ends[VS_SIDE_COUNT];
    return vs_find_change(chapter, ends) ? ends[VS_BASE] : chapter->runs.items[0];
}
