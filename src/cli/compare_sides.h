/* The runs behind `compare BASE NEW`, where each side is a label or a trace file. */
#ifndef VS_CLI_COMPARE_SIDES_H
#define VS_CLI_COMPARE_SIDES_H

#include "cli/subjects.h"

/* Initialize the lender's lock, and zero the rest. */
typedef struct vs_sides {
    vs_run_list runs[VS_SIDE_COUNT];
    vs_trace *traces[VS_SIDE_COUNT]; /* of a file; NULL for a label */
    vs_store_lender lender;          /* its store is NULL if none was needed */
} vs_sides;

/* Loads or replays the runs of the two operands, and tells `options` where their traces are. Clear
 * the sides afterwards, whatever the status. */
vs_status vs_sides_gather(vs_cli *cli, vs_sides *sides, vs_compare_options *options);
void vs_sides_clear(vs_sides *sides);

#endif
