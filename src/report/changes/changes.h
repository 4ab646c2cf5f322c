/* The views of compare and history, and the words that they share. */
#ifndef VS_REPORT_CHANGES_CHANGES_H
#define VS_REPORT_CHANGES_CHANGES_H

#include "report/answers/answers.h"

/* naming.c: a run goes by its workload, and by whatever else tells it from the others in a list. */

typedef unsigned vs_naming;

vs_naming vs_naming_for(vs_document *document, const vs_run *const *runs, size_t count);

/* Each of these adds to the last sentence or cell. */
void vs_say_run_name(vs_document *document, vs_naming naming, const vs_run *run);

/* "recorded (torch@2.11)", then any device, capacity and limit. */
void vs_say_allocator(vs_document *document, const vs_run *run);

/* figures.c */

vs_short_text vs_value_text(const vs_quantity *quantity, uint64_t value);

/* "+20 MiB", "-3" or "+1.5 pt"; "0" if there is none. */
vs_short_text vs_value_change_text(const vs_quantity *quantity, uint64_t before, uint64_t after);

/* How far a size moved: "5.2%", or "2 MiB" where that would round to nothing. */
vs_short_text vs_amount_of_change(uint64_t before, uint64_t after);

/* The name as prose has it: "peak reserved". */
vs_short_text vs_quantity_words(const vs_quantity *quantity);

/* A share is a real number, and anything else an integer. */
void vs_put_value(vs_document *document, json_t *parent, const char *key,
                  const vs_quantity *quantity, uint64_t value);

/* The figures that a comparison shows, peak reserved first. False past the last. */
bool vs_headline_quantity(size_t index, vs_quantity *quantity);

/* How many runs there are of each fidelity. */
typedef size_t vs_fidelity_counts[VS_FIDELITY_PREDICTED + 1];

/* A bullet that says how far those runs can be trusted. */
void vs_say_fidelities(vs_document *document, const vs_fidelity_counts counts);

/* The parts of a comparison, a file each. */

typedef struct vs_comparison_view {
    vs_document *document;
    const vs_comparison *comparison;
    const vs_comparison_style *style;
    vs_naming naming;
} vs_comparison_view;

/* comparison_finding.c: the opening sentence, and what the gate made of it. */
void vs_say_comparison_finding(const vs_comparison_view *view);

/* These two add to the last sentence. */
void vs_say_pair_change(vs_document *document, const vs_pair *pair);
void vs_say_broken_rules(const vs_comparison_view *view, uint64_t broken);

/* comparison_cause.c */
void vs_say_pair_cause(const vs_comparison_view *view, const vs_pair *pair);

/* The sites from `first` up to `end` are not among the `most` that changed the most. */
void vs_lesser_sites(const vs_pair *pair, size_t most, size_t *first, size_t *end);

/* Bullets, each "TITLE: TEXT", on where the two allocators part and on the address orders. */
void vs_say_divergence(vs_document *document, const vs_pair *pair);

/* comparison_json.c */
void vs_put_comparison(const vs_comparison_view *view);
const char *vs_order_name(vs_order order);

/* A list of the texts of the rules whose bits are set. */
void vs_put_rules(vs_document *document, json_t *parent, const char *key,
                  const vs_comparison *comparison, uint64_t rules);

/* comparison_tap.c */
void vs_add_comparison_tests(const vs_comparison_view *view);

/* history_view.c */

/* "+5.2%", "-3", "fails", "fits" or "unknown", between two points that have runs. */
vs_short_text vs_point_change_text(const vs_quantity *quantity, const vs_history_point *from,
                                   const vs_history_point *to);

#endif
