/* The figures that runs are compared by, and the rules of a gate. */
#ifndef VRAMSIM_GATE_H
#define VRAMSIM_GATE_H

#include <vramsim/replay.h>

/* A share of 1, or 100%. Shares are whole numbers, so a rule's edge is the same on every host. */
#define VS_WHOLE UINT64_C(1000000000)

typedef enum vs_unit {
    VS_UNIT_BYTES,
    VS_UNIT_COUNT,
    VS_UNIT_SHARE /* in parts of VS_WHOLE */
} vs_unit;

/* A field of vs_metrics, or one of "fragmentation", "driver_calls" and "min_capacity". */
typedef struct vs_quantity {
    const char *name; /* static */
    vs_unit unit;
    const vs_metric_field *field; /* NULL if it is derived */
} vs_quantity;

VS_API vs_status vs_quantity_find(const char *name, vs_quantity *quantity, vs_error *error);
VS_API uint64_t vs_quantity_of(const vs_quantity *quantity, const vs_metrics *metrics);

typedef enum vs_rule_kind {
    VS_RULE_CEILING,         /* fragmentation>0.2 */
    VS_RULE_GROWTH,          /* syncs>+0 */
    VS_RULE_RELATIVE_GROWTH, /* peak_reserved>+5% */
    VS_RULE_FINISHES         /* oom, any_oom or missing: only what every rule asks */
} vs_rule_kind;

#define VS_RULE_LENGTH 80

/* A condition under which a gate fails. Every rule is also broken by a run that is out of memory,
 * cut short or missing, and by one whose recording cannot show that the rule holds. */
typedef struct vs_rule {
    char text[VS_RULE_LENGTH]; /* as written, without spaces */
    vs_rule_kind kind;
    bool inclusive;       /* written with >= */
    vs_quantity quantity; /* of the first three kinds */
    uint64_t bound;       /* in the quantity's unit; for relative growth, a share */
} vs_rule;

VS_API vs_status vs_rule_parse(const char *text, vs_rule *rule, vs_error *error);

#endif
