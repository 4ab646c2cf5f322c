/* Finding a history in a group's runs: over their labels, or else over their releases. */
#ifndef VS_CLI_SERIES_H
#define VS_CLI_SERIES_H

#include "report/page/page.h"

/* It only borrows the runs. */
typedef struct vs_series {
    VS_ARRAY(vs_history_step) steps;
    vs_history *history; /* of peak reserved; NULL if the runs form no series */
} vs_series;

/* Fills in a zeroed series. Clear it afterwards, whatever the status. */
vs_status vs_series_find(vs_series *series, const vs_run_group *group, vs_error *error);
void vs_series_clear(vs_series *series);

#endif
