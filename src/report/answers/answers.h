/* The parts of the documents of explain, fit and tune, and the sentences that they share. */
#ifndef VS_REPORT_ANSWERS_ANSWERS_H
#define VS_REPORT_ANSWERS_ANSWERS_H

#include "model/ranks.h"
#include "report/views.h"

/* explain.c */

/* Whether a holder is among the `top` that hold the most, or the few that pin the most. */
bool vs_lists_holder(const vs_explanation *explanation, size_t index, size_t top);

/* Whether small blocks keep a notable share of the reserved bytes in this segment. */
bool vs_is_pinned_by_little(const vs_explanation *explanation, const vs_map_segment *segment);

/* These three add what vs_explanations_document and its like hold to a document. */
void vs_view_explanations(vs_document *document, const vs_explanations *explanations, size_t top);
void vs_view_fits(vs_document *document, const vs_fits *fits);
void vs_view_tunings(vs_document *document, const vs_tunings *tunings);

/* Its parts, a file each. */
void vs_put_explanation(vs_document *document, const vs_explanation *explanation);
void vs_say_verdict(vs_document *document, const vs_explanation *explanation);
void vs_say_explain_finding(vs_document *document, const vs_explanation *explanation);
void vs_say_growth(vs_document *document, const vs_explanation *explanation);
void vs_say_advice(vs_document *document, const vs_explanation *explanation);

/* Only the first entry of the plan, and tersely if that combines what-ifs. */
void vs_say_first_advice(vs_document *document, const vs_explanation *explanation);

/* A paragraph on the offer of `paged`, with its command, if the offer is made. */
void vs_say_paged_offer(vs_document *document, const vs_explanation *explanation);

/* explain_best_case.c: a paragraph, if the recording shows the tensors; and the key "best_case". */
void vs_say_best_case(vs_document *document, const vs_explanation *explanation);
void vs_put_best_case(vs_document *document, json_t *parent, const vs_best_case *best);

/* Whether the replay is that of PyTorch's native allocator. */
bool vs_ran_on_torch(const vs_explanation *explanation);

#define VS_PAGED_COMMAND "vramsim deploy paged -- python train.py"

/* Adds "the limit of 4,096 MiB", or its range, to the last sentence. */
void vs_say_bound(vs_document *document, const vs_failure *failure);

/* Adds what a piece of advice achieves to the last sentence, as in " lowers peak reserved by...".
 */
void vs_say_gain(vs_document *document, const vs_explanation *explanation, const vs_advice *advice);

/* explain_stacks.c */

/* If the holder is large and allocates in several places below it, adds their rows to the table. */
void vs_say_below(vs_document *document, const vs_explanation *explanation,
                  const vs_holder *holder);

/* The stacks that were asked for: at most `top` each of the `top` holders. */
void vs_say_stacks(vs_document *document, const vs_explanation *explanation, size_t top);

/* "below", and "stacks" if they were asked for. */
void vs_put_held_parts(vs_document *document, json_t *item, const vs_call_tree *tree,
                       const vs_holder *holder);

/* scale_plot.c: the plot of the HTML page. */
void vs_put_scaling_plot(vs_document *document, const vs_scaling *scaling);

/* job.c: a paragraph on the job whose worst run this is. */
void vs_say_job_outline(vs_document *document, const vs_run *worst, const vs_job_outline *outline);

/* Adds a sentence on the ranks that have no readable trace, if there are any. */
void vs_say_absent_ranks(vs_document *document, const vs_rank_tally *tally);

/* phrases.c */

/* Where nothing fits: adds a pointer to `paged`, if tensors of `floor` bytes fit the terms. */
void vs_point_to_paged(vs_document *document, const vs_trial_terms *terms, uint64_t floor);

/* Makes the document call its GPU "rank 2". */
void vs_speak_of_rank(vs_document *document, int rank);

/* "GPU 0", or the document's subject; the second for the start of a sentence. */
vs_short_text vs_gpu_text(const vs_document *document, int gpu);
vs_short_text vs_capital_gpu_text(const vs_document *document, int gpu);

/* A new document about one trace; NULL if the host is out of memory. */
vs_document *vs_document_about(const char *trace, const char *list_key);

/* `part` as a percentage of `whole`. */
vs_short_text vs_share_text(uint64_t part, uint64_t whole);

/* The size, or else "never" or "unknown". */
vs_short_text vs_need_text(const vs_need *need, uint64_t size);

/* Adds "a limit of 4,096 MiB", or the capacity if that is smaller, to the last sentence. */
void vs_say_terms(vs_document *document, const vs_trial_terms *terms);

/* The line for the platform's shell that puts these settings in force; "" is PyTorch's defaults. */
void vs_say_line_to_paste(vs_document *document, const vs_trial_terms *terms, const char *conf);

/* Counts the GPUs that get the same settings as the first that got any. */
typedef struct vs_agreement {
    const char *conf;
    size_t count;
} vs_agreement;

void vs_agree(vs_agreement *agreement, const char *conf);

/* Says that one line must serve all the GPUs of a trace, unless they all got the same, or none. */
void vs_say_disagreement(vs_document *document, const vs_agreement *agreement, size_t gpu_count);

/* Adds a sentence on the card to choose, if the need has one. */
void vs_say_card(vs_document *document, const vs_need *need, const char *doubt);

/* The size of a context, rounded so that it does not pass for a measurement. */
uint64_t vs_rough_context(uint64_t size);

/* Starts a bullet that says how far the answer can be trusted. What was replayed comes next. */
void vs_say_trust(vs_document *document, vs_fidelity fidelity);

/* "fidelity" and "notes". */
void vs_put_trust(vs_document *document, json_t *item, vs_fidelity fidelity, char *const *notes,
                  size_t note_count);

/* True, false or null; never true if the document lacks a rank. */
void vs_put_verdict(vs_document *document, json_t *item, const char *key, vs_fit_verdict verdict);

/* Its policy, sizes and trust, and what the recording leaves open, as "doubt". */
void vs_put_need(vs_document *document, json_t *item, const vs_need *need, const char *doubt);

/* "retries", "syncs" and "driver_us"; null if `effort` is NULL. */
void vs_put_effort(vs_document *document, json_t *item, const vs_effort *effort);

/* Notes on the rows of a table. The texts are borrowed. */
typedef struct vs_remark_item {
    const char *owner;
    const char *text;
} vs_remark_item;

typedef struct vs_remarks {
    VS_ARRAY(vs_remark_item) list;
    bool failed;
} vs_remarks;

void vs_remark(vs_remarks *remarks, const char *owner, const char *text);

/* A bullet for each text that the document lacks, which names its owners unless all have it. Clears
 * the remarks. */
void vs_say_remarks(vs_document *document, vs_remarks *remarks, size_t owner_count);

/* Whether the last finding, or a sentence since, has this text in it. */
bool vs_has_said(const vs_document *document, const char *text);

#endif
