#include "report/answers/answers.h"

static void put_failure(vs_document *document, json_t *parent, const vs_explanation *explanation)
{
    static const char *const keepers[] = {NULL, "private-pool", "pending-free", "unflushed-cache",
                                          "outside"};
    static const char *const outlooks[] = {"unknown", "setting", "shrink"};
    const vs_failure *failure = &explanation->failure;
    bool failed = explanation->diagnosis != VS_DIAGNOSIS_OK;
    json_t *item = vs_put(document, parent, "failure", failed ? json_object() : json_null());
    if (!failed)
        return;
    vs_put_number(document, item, "size", failure->size);
    vs_put_site(document, item, "site", &failure->site);
    vs_put_text(document, item, "outlook", outlooks[failure->outlook]);
    vs_put_optional(document, item, "needs", failure->needs);
    vs_put_optional(document, item, "needs_at_least", failure->least_need);
    vs_put(document, item, "batch_growth",
           failure->growth > 0 ? json_real(failure->growth) : json_null());
    vs_put(document, item, "survived", json_boolean(failure->survived));
    json_t *room = vs_put(document, item, "room", failure->bound_high ? json_array() : json_null());
    if (failure->bound_high) {
        vs_put_number(document, room, NULL, failure->bound_low);
        vs_put_number(document, room, NULL, failure->bound_high);
    }
    vs_put(document, item, "room_is_limit", json_boolean(failure->bound_is_limit));
    vs_put(document, item, "room_is_inferred", json_boolean(failure->bound_is_inferred));
    vs_put(document, item, "certain", json_boolean(failure->certain));
    vs_put_number(document, item, "largest_hole", failure->largest_hole);
    vs_put_text(document, item, "held_by", keepers[failure->keeper]);
    vs_put_optional(document, item, "held", failure->kept);
}

static void put_holders(vs_document *document, json_t *parent, const vs_explanation *explanation)
{
    json_t *sites = vs_put(document, parent, "sites", json_array());
    for (size_t i = 0; i < explanation->holder_count; i++) {
        const vs_holder *holder = &explanation->holders[i];
        json_t *item = vs_put_site(document, sites, NULL, &holder->site);
        vs_put_number(document, item, "bytes", holder->bytes);
        vs_put_number(document, item, "blocks", holder->blocks);
        vs_put_number(document, item, "pinned", holder->pinned);
        vs_put_text(document, item, "purpose", vs_purpose_name(holder->purpose));
        vs_put_held_parts(document, item, &explanation->calls, holder);
    }
}

/* Where the pinned bytes lie. `site` is an index into "sites". */
static void put_pinned_segments(vs_document *document, json_t *parent,
                                const vs_explanation *explanation)
{
    json_t *list = vs_put(document, parent, "pinned_segments", json_array());
    for (size_t i = 0; i < explanation->segment_count; i++) {
        const vs_map_segment *segment = &explanation->segments[i];
        if (!vs_is_pinned_by_little(explanation, segment))
            continue;
        json_t *item = vs_put(document, list, NULL, json_object());
        vs_put_address(document, item, "address", segment->info.address);
        vs_put_number(document, item, "size", segment->info.size);
        vs_put_number(document, item, "in_use", segment->in_use);
        vs_put_number(document, item, "site", segment->holder);
    }
}

static void put_stack(vs_document *document, json_t *parent, const vs_site *site)
{
    json_t *frames = vs_put(document, parent, "stack", site->depth ? json_array() : json_null());
    for (size_t level = 0; level < site->depth; level++)
        vs_put_line(document, vs_put(document, frames, NULL, json_object()), &site->stack[level]);
}

static void put_program(vs_document *document, json_t *parent, const vs_explanation *explanation)
{
    const vs_outline *program = &explanation->program;
    bool is_inference =
        program->phase == VS_PHASE_EVALUATION || program->phase == VS_PHASE_GENERATION;
    const char *activity =
        program->phase == VS_PHASE_UNKNOWN ? NULL : vs_phase_name(program->phase);
    json_t *item = vs_put(document, parent, "program", json_object());
    vs_put(document, item, "steps",
           program->has_steps ? json_integer((json_int_t)program->steps) : json_null());
    vs_put_text(document, item, "phase", is_inference ? vs_phase_name(VS_PHASE_OTHER) : activity);
    vs_put_text(document, item, "activity", activity);
    vs_put_optional(document, item, "next_step_needs", program->next_step_needs);
    json_t *roles = vs_put(document, parent, "roles", json_object());
    for (vs_role role = 0; role < VS_ROLE_COUNT; role++) {
        json_t *usage = vs_put(document, roles, vs_role_name(role), json_object());
        vs_put_number(document, usage, "bytes", explanation->roles[role].bytes);
        vs_put_number(document, usage, "most", explanation->roles[role].most);
    }
}

static void put_growth(vs_document *document, json_t *parent, const vs_growth *growth)
{
    static const char *const tensors[] = {"steady", "leaking", "enlarging", "bursts"};
    static const char *const caches[] = {"steady", "warming-up", "fragmenting"};
    json_t *item = vs_put(document, parent, "growth", growth->steps ? json_object() : json_null());
    if (growth->steps == 0)
        return;
    vs_put_number(document, item, "steps", growth->steps);
    vs_put_number(document, item, "events_per_step", growth->events_per_step);
    vs_put_text(document, item, "tensors", growth->is_judged ? tensors[growth->tensors] : NULL);
    vs_put_optional(document, item, "fills_by_step", growth->fills_by_step);
    vs_put_optional(document, item, "steps_per_burst", growth->steps_per_burst);
    vs_put_optional(document, item, "peak_if_freed", growth->peak_if_freed);
    put_stack(document, item, &growth->origin);
    vs_put_text(document, item, "cache", caches[growth->cache]);
    vs_put_number(document, item, "live_per_step", growth->live_per_step);
    vs_put_number(document, item, "first_reserved", growth->first_reserved);
    vs_put_number(document, item, "last_reserved", growth->last_reserved);
    vs_put_number(document, item, "first_live", growth->first_live);
    vs_put_number(document, item, "last_live", growth->last_live);
    if (growth->tensors == VS_TENSORS_STEADY) {
        vs_put(document, item, "site", json_null());
        return;
    }
    json_t *site = vs_put_site(document, item, "site", &growth->site);
    vs_put_number(document, site, "bytes_per_step", growth->site_per_step);
    vs_put(document, site, "freed_later", json_boolean(growth->freed_later));
}

static void put_outcome(vs_document *document, json_t *parent, const char *key,
                        const vs_outcome *outcome)
{
    json_t *item = vs_put(document, parent, key, json_object());
    vs_put_text(document, item, "status",
                outcome->fits == VS_FITS_UNKNOWN ? "unknown"
                : outcome->fits == VS_FITS_YES   ? "ok"
                                                 : "oom");
    vs_put_number(document, item, "peak_reserved", outcome->peak_reserved);
    vs_put_number(document, item, "syncs", outcome->syncs);
    vs_put_optional(document, item, "min_capacity", outcome->min_capacity);
}

static void put_advice(vs_document *document, json_t *parent, const vs_explanation *explanation)
{
    const vs_trial_terms *terms = &explanation->terms;
    vs_put_text(document, parent, "variable", terms->variable);
    vs_put_text(document, parent, "ruled_out", terms->obstacle);
    json_t *list = vs_put(document, parent, "advice", json_array());
    for (size_t i = 0; i < explanation->advice_count; i++) {
        const vs_advice *advice = &explanation->advice[i];
        json_t *item = vs_put(document, list, NULL, json_object());
        vs_put_text(document, item, "conf", advice->conf);
        vs_buffer words = {0};
        vs_edit_word word;
        for (size_t place = 0; vs_edit_word_at(advice->edit, place, &word); place++)
            vs_buffer_printf(&words, "%s%s", place ? "," : "", word.text);
        vs_put_text(document, item, "what_if", words.items);
        document->failed |= words.failed;
        vs_buffer_clear(&words);
        vs_put_text(document, item, "cost", advice->cost);
        vs_put_text(document, item, "code", advice->code);
        json_t *stale =
            vs_put(document, item, "drop", advice->stale_bytes ? json_object() : json_null());
        if (advice->stale_bytes) {
            vs_put_site(document, stale, "site", &advice->stale_site);
            vs_put_number(document, stale, "bytes", advice->stale_bytes);
        }
        vs_put_optional(document, item, "room",
                        terms->limit && (!terms->capacity || terms->limit < terms->capacity)
                            ? terms->limit
                            : terms->capacity);
        put_outcome(document, item, "before", &advice->before);
        put_outcome(document, item, "after", &advice->after);
    }
}

static void put_paged(vs_document *document, json_t *parent, const vs_paged_offer *offer)
{
    json_t *item = vs_put(document, parent, "paged", offer->is_made ? json_object() : json_null());
    if (!offer->is_made)
        return;
    vs_put_text(document, item, "command", VS_PAGED_COMMAND);
    put_outcome(document, item, "before", &offer->before);
    put_outcome(document, item, "after", &offer->after);
}

void vs_put_explanation(vs_document *document, const vs_explanation *explanation)
{
    const vs_run *run = explanation->run;
    json_t *item = vs_put(document, document->list, NULL, json_object());
    vs_put_number(document, item, "gpu", (uint64_t)explanation->gpu);
    vs_put_optional(document, item, "recorded_peak", explanation->recorded_peak);
    vs_put_number(document, item, "floor", explanation->floor);
    vs_put_number(document, item, "floor_event", explanation->floor_event);
    if (!run) {
        vs_put_text(document, item, "verdict", vs_diagnosis_name(VS_DIAGNOSIS_UNKNOWN));
        put_advice(document, item, explanation);
        return;
    }
    vs_put_text(document, item, "policy", run->policy);
    vs_put_text(document, item, "allocator", run->spec.allocator);
    vs_put_text(document, item, "at", vs_moment_name(explanation->at));
    vs_put(document, item, "event",
           explanation->has_event ? json_integer((json_int_t)explanation->event) : json_null());
    vs_put_text(document, item, "verdict", vs_diagnosis_name(explanation->diagnosis));
    vs_put_number(document, item, "reserved", explanation->reserved);
    json_t *breakdown = vs_put(document, item, "breakdown", json_object());
    for (vs_share share = 0; share < VS_SHARE_COUNT; share++)
        vs_put_number(document, breakdown, vs_share_name(share), explanation->breakdown[share]);
    vs_put_optional(document, item, "outside", explanation->outside);
    vs_put_number(document, item, "caught", explanation->caught);
    vs_put_text(document, item, "doubt", explanation->doubt);
    put_program(document, item, explanation);
    put_failure(document, item, explanation);
    put_holders(document, item, explanation);
    put_pinned_segments(document, item, explanation);
    put_growth(document, item, &explanation->growth);
    put_advice(document, item, explanation);
    put_paged(document, item, &explanation->paged);
    vs_put_best_case(document, item, &explanation->best_case);
    vs_put_trust(document, item, run->fidelity, run->notes, run->note_count);
}
