/* The parts of vs_find_details. */
#ifndef VS_ANALYZE_DETAILS_GROUPS_H
#define VS_ANALYZE_DETAILS_GROUPS_H

#include "model/details.h"

/* series.c: looks for a history over the labels of a group's runs, or else over their releases.
 * Clear the series afterwards, whatever the status. */
vs_status vs_series_find(vs_series *series, const vs_run_group *group, vs_error *error);
void vs_series_clear(vs_series *series);

/* replays.c: chooses the runs to look at closely in the groups that matter most, and replays them.
 */
vs_status vs_replay_details(vs_details *details, const vs_detail_options *options, vs_error *error);

#endif
