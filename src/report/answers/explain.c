/* The screen of `explain`, and its two tables. */
#include "base/arith.h"
#include "report/answers/answers.h"
#include "report/answers/message.h"

enum {
    PINNERS_SHOWN = 3,
    SEGMENTS_SHOWN = 3,
    NOTABLE_SHARE = 50,   /* pinned bytes are shown from one part in this many of the reserved */
    SMALL_BLOCK_SHARE = 4 /* blocks are small if they fill at most one part in this many */
};

static void add_total(vs_document *document, const char *label, uint64_t size)
{
    vs_cell(document, "%s", label);
    vs_cell_size(document, size);
    vs_cell(document, "%s", "");
}

/* Under the row of the live tensors, unless that is all that they would say. */
static void add_roles(vs_document *document, const vs_explanation *explanation)
{
    const vs_role_usage *roles = explanation->roles;
    if (roles[VS_ROLE_UNKNOWN].bytes == explanation->breakdown[VS_SHARE_LIVE])
        return;
    for (vs_role role = 0; role < VS_ROLE_COUNT; role++) {
        if (roles[role].bytes == 0)
            continue;
        vs_cell(document, "  %s", vs_role_label(role));
        vs_cell_size(document, roles[role].bytes);
        vs_cell(document, "%s", vs_share_text(roles[role].bytes, explanation->reserved).text);
    }
}

static void say_breakdown(vs_document *document, const vs_explanation *explanation)
{
    if (explanation->reserved == 0 && explanation->outside == 0)
        return;
    vs_table(document, "Where the memory is|>Size|>Share");
    for (vs_share share = 0; share < VS_SHARE_COUNT; share++) {
        if (explanation->breakdown[share] == 0 && share != VS_SHARE_LIVE)
            continue;
        vs_cell(document, "%s", vs_share_label(share));
        vs_cell_size(document, explanation->breakdown[share]);
        vs_cell(document, "%s",
                vs_share_text(explanation->breakdown[share], explanation->reserved).text);
        if (share == VS_SHARE_LIVE)
            add_roles(document, explanation);
    }
    add_total(document, "Reserved by the allocator", explanation->reserved);
    if (explanation->outside == 0)
        return;
    add_total(document, "Outside it when measured: context, other processes", explanation->outside);
    add_total(document, "Together, roughly as in nvidia-smi",
              vs_add_saturating(explanation->reserved, explanation->outside));
}

static void say_holder(vs_document *document, const vs_holder *holder)
{
    if (holder->purpose != VS_PURPOSE_TENSOR)
        vs_say_more(document, "%s, from ", vs_purpose_name(holder->purpose));
    vs_say_site(document, &holder->site);
}

static bool is_notable(const vs_explanation *explanation, uint64_t pinned)
{
    return pinned > explanation->reserved / NOTABLE_SHARE;
}

bool vs_lists_holder(const vs_explanation *explanation, size_t index, size_t top)
{
    uint64_t pinned = explanation->holders[index].pinned;
    if (index < top || !is_notable(explanation, pinned))
        return index < top;
    size_t ahead = 0;
    for (size_t i = 0; i < explanation->holder_count; i++)
        ahead += explanation->holders[i].pinned > pinned ||
                 (explanation->holders[i].pinned == pinned && i < index);
    return ahead < PINNERS_SHOWN;
}

static void add_figures(vs_document *document, const vs_holder *holder)
{
    vs_cell_size(document, holder->bytes);
    vs_cell_count(document, holder->blocks);
    vs_cell(document, "%s", holder->pinned ? VS_SIZE(holder->pinned) : "");
}

static void say_holders(vs_document *document, const vs_explanation *explanation, size_t top)
{
    if (explanation->holder_count == 0 || top == 0)
        return;
    vs_holder rest = {0};
    size_t rest_count = 0;
    vs_table(document, ">Holds|>Blocks|>Gaps|Allocated by");
    for (size_t i = 0; i < explanation->holder_count; i++) {
        const vs_holder *holder = &explanation->holders[i];
        if (vs_lists_holder(explanation, i, top)) {
            add_figures(document, holder);
            vs_cell(document, "%s", "");
            say_holder(document, holder);
            vs_say_below(document, explanation, holder);
            continue;
        }
        rest.bytes += holder->bytes;
        rest.blocks += holder->blocks;
        rest.pinned += holder->pinned;
        rest_count++;
    }
    if (rest_count > 0) {
        add_figures(document, &rest);
        vs_cell(document, "%s other line%s", VS_COUNT(rest_count), vs_plural(rest_count));
    }
}

/* An expandable segment gives its free pages back, so no block pins the whole of one. */
bool vs_is_pinned_by_little(const vs_explanation *explanation, const vs_map_segment *segment)
{
    return segment->holder != VS_NO_HOLDER && !(segment->info.flags & VS_SEGMENT_EXPANDABLE) &&
           segment->in_use <= segment->info.size / SMALL_BLOCK_SHARE &&
           is_notable(explanation, segment->pinned);
}

/* Among those held by small blocks, the segment that pins the most after `previous`; or NULL. */
static const vs_map_segment *next_pinned(const vs_explanation *explanation,
                                         const vs_map_segment *previous)
{
    const vs_map_segment *best = NULL;
    for (size_t i = 0; i < explanation->segment_count; i++) {
        const vs_map_segment *segment = &explanation->segments[i];
        bool comes_later = !previous || segment->pinned < previous->pinned ||
                           (segment->pinned == previous->pinned && segment > previous);
        if (comes_later && vs_is_pinned_by_little(explanation, segment) &&
            (!best || segment->pinned > best->pinned))
            best = segment;
    }
    return best;
}

static void say_pinned_segments(vs_document *document, const vs_explanation *explanation)
{
    const vs_map_segment *segment = next_pinned(explanation, NULL);
    for (int shown = 0; segment && shown < SEGMENTS_SHOWN; shown++) {
        size_t used = 0;
        for (size_t i = 0; i < segment->block_count; i++)
            used += explanation->blocks[segment->first_block + i].state != VS_BLOCK_FREE;
        vs_say(document, VS_PART_BULLET, "A segment of %s is kept by ",
               VS_SIZE(segment->info.size));
        if (used == 1)
            vs_say_more(document, "one block of %s: ", VS_SIZE(segment->in_use));
        else
            vs_say_more(document, "%s blocks of %s in all; the largest: ", VS_COUNT(used),
                        VS_SIZE(segment->in_use));
        say_holder(document, &explanation->holders[segment->holder]);
        vs_say_more(document, ".");
        segment = next_pinned(explanation, segment);
    }
}

static void say_notes(vs_document *document, const vs_explanation *explanation, bool is_last)
{
    const vs_run *run = explanation->run;
    uint64_t live = explanation->breakdown[VS_SHARE_LIVE];
    if (explanation->at == VS_AT_PEAK &&
        is_notable(explanation, explanation->floor - vs_min(live, explanation->floor)))
        vs_say(document, VS_PART_BULLET, "The tensors' own peak is %s: see --at %llu.",
               VS_SIZE(explanation->floor), (unsigned long long)explanation->floor_event);
    if (explanation->caught && explanation->at != VS_AT_OOM)
        vs_say(document, VS_PART_BULLET,
               "The program caught %s out-of-memory error%s and went on: see --at oom.",
               VS_COUNT(explanation->caught), vs_plural(explanation->caught));
    if (is_last && explanation->outside == 0 && explanation->diagnosis == VS_DIAGNOSIS_OK)
        vs_say(document, VS_PART_BULLET,
               "nvidia-smi also counts the CUDA context, which this trace does not show: %s or so.",
               VS_SIZE(vs_rough_context(explanation->usual_context)));
    if (run->events > 0 || run->fidelity != VS_FIDELITY_EXACT) {
        vs_say_trust(document, run->fidelity);
        vs_say_more(document, "%s.%s", run->spec.allocator,
                    run->fidelity == VS_FIDELITY_EXACT &&
                            (explanation->advice_count || explanation->paged.is_made)
                        ? " The advice is a prediction."
                        : "");
    }
    for (size_t i = 0; i < run->note_count; i++) {
        if (!vs_has_said(document, run->notes[i]))
            vs_say(document, VS_PART_BULLET, "%s", run->notes[i]);
    }
}

static void view_gpu(vs_document *document, const vs_explanation *explanation, size_t top,
                     bool is_last)
{
    vs_put_explanation(document, explanation);
    vs_say_explain_finding(document, explanation);
    if (!explanation->run)
        return;
    say_breakdown(document, explanation);
    say_holders(document, explanation, top);
    say_pinned_segments(document, explanation);
    vs_say_growth(document, explanation);
    vs_say_advice(document, explanation);
    vs_say_best_case(document, explanation);
    vs_say_stacks(document, explanation, top);
    say_notes(document, explanation, is_last);
}

void vs_view_explanations(vs_document *document, const vs_explanations *explanations, size_t top)
{
    vs_agreement agreement = {0};
    if (explanations->log)
        vs_view_log(document, explanations->log);
    for (size_t i = 0; i < explanations->count; i++) {
        const vs_explanation *explanation = explanations->items[i];
        view_gpu(document, explanation, top, i + 1 == explanations->count);
        vs_agree(&agreement, explanation->advice_count && !explanation->advice->edit
                                 ? explanation->advice->conf
                                 : NULL);
    }
    vs_say_disagreement(document, &agreement, explanations->gpu_count);
}

vs_status vs_explanations_document(const vs_explanations *explanations, size_t top,
                                   vs_document **document, vs_error *error)
{
    vs_document *made = vs_document_about(explanations->trace, "gpus");
    if (made)
        vs_view_explanations(made, explanations, top);
    return vs_document_finish(made, document, error);
}
