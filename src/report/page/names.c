/* A run is named by what sets it apart from the others in its group. */
#include "base/text.h"
#include "report/page/sections.h"

/* In the order that a name gives them. */
typedef enum trait {
    TRAIT_LABEL,
    TRAIT_POLICY,
    TRAIT_DEVICE,
    TRAIT_TRACE,
    TRAIT_LIMITS,
    TRAIT_ID,
    TRAIT_COUNT
} trait;

static bool differ_in(const vs_run *a, const vs_run *b, trait which)
{
    switch (which) {
    case TRAIT_LABEL:
        return !vs_equal(vs_label_of(a), vs_label_of(b));
    case TRAIT_POLICY:
        return !vs_equal(a->policy, b->policy);
    case TRAIT_DEVICE:
        return !vs_equal(a->spec.device, b->spec.device);
    case TRAIT_TRACE:
        return !vs_equal(vs_base_name(a->trace), vs_base_name(b->trace));
    case TRAIT_LIMITS:
        return !vs_same_limits(a, b);
    default:
        return a->id != b->id;
    }
}

/* The first trait in which two runs differ, as a bit; 0 if there is none. */
static unsigned first_difference(const vs_run *a, const vs_run *b)
{
    for (trait which = 0; which < TRAIT_COUNT; which++) {
        if (differ_in(a, b, which))
            return 1U << which;
    }
    return 0;
}

unsigned vs_telling_traits(const vs_run_group *group)
{
    unsigned traits = 0;
    VS_EACH (run, &group->runs) {
        if (differ_in(*run, group->runs.items[0], TRAIT_POLICY))
            traits |= 1U << TRAIT_POLICY;
        for (const vs_run **other = group->runs.items; other < run; other++)
            traits |= first_difference(*run, *other);
    }
    return traits ? traits : 1U << TRAIT_POLICY;
}

void vs_append_limits(vs_buffer *out, const vs_run *run)
{
    if (run->spec.capacity)
        vs_buffer_printf(out, "capacity %s%s", VS_SIZE(run->spec.capacity),
                         run->spec.limit ? ", " : "");
    if (run->spec.limit)
        vs_buffer_printf(out, "limit %s", VS_SIZE(run->spec.limit));
    if (!run->spec.capacity && !run->spec.limit)
        vs_buffer_puts(out, "unlimited memory");
}

static void append_trait(vs_buffer *out, const vs_run *run, trait which)
{
    if (which == TRAIT_LABEL && *vs_label_of(run))
        vs_buffer_puts(out, run->label);
    else if (which == TRAIT_LABEL)
        vs_buffer_puts(out, run->id ? "no label" : vs_base_name(run->trace));
    else if (which == TRAIT_POLICY)
        vs_buffer_puts(out, run->policy);
    else if (which == TRAIT_DEVICE)
        vs_buffer_puts(out, vs_is_measured(run) ? run->spec.device : "simulated");
    else if (which == TRAIT_TRACE)
        vs_buffer_puts(out, vs_base_name(run->trace));
    else if (which == TRAIT_LIMITS)
        vs_append_limits(out, run);
    else
        vs_buffer_printf(out, "run %lld", (long long)run->id);
}

void vs_append_run_name(vs_buffer *out, const vs_section_context *context, const vs_run *run)
{
    const vs_pair *pair = context->group->pair;
    const char *separator = pair ? ": " : "";
    if (pair)
        vs_buffer_puts(out, run == pair->runs[VS_BASE] ? "Base" : "New");
    for (trait which = 0; which < TRAIT_COUNT; which++) {
        if (context->traits & 1U << which) {
            vs_buffer_puts(out, separator);
            append_trait(out, run, which);
            separator = " · ";
        }
    }
}

/* What the name leaves out and the group's heading cannot say for all. */
static void put_aside(const vs_section_context *context, json_t *item, const vs_run *run)
{
    bool limits_differ = false;
    VS_EACH (other, &context->group->runs)
        limits_differ |= !vs_same_limits(run, *other);
    vs_buffer aside = {0};
    if (!(context->traits & 1U << TRAIT_POLICY) || !vs_equal(run->policy, run->spec.allocator))
        vs_buffer_puts(&aside, run->spec.allocator);
    if (limits_differ && !(context->traits & 1U << TRAIT_LIMITS)) {
        vs_buffer_puts(&aside, aside.count ? " · " : "");
        vs_append_limits(&aside, run);
    }
    vs_put_buffer(context->document, item, "aside", &aside);
}

void vs_put_name(vs_document *document, json_t *item, vs_buffer *name)
{
    vs_put_pieces(document, item, "name_pieces", vs_buffer_text(name), ',');
    vs_put_buffer(document, item, "name", name);
}

void vs_put_run_name(const vs_section_context *context, json_t *item, const vs_run *run)
{
    vs_buffer name = {0};
    vs_append_run_name(&name, context, run);
    vs_put_name(context->document, item, &name);
    put_aside(context, item, run);

    const vs_run_detail *detail = vs_detail_of(context->group, run);
    if (!detail) {
        vs_put_text(context->document, item, "colour", "colour-0");
        return;
    }
    size_t place = (size_t)(detail - context->group->details);
    vs_put_format(context->document, item, "letter", "%c", vs_letter_of(place));
    vs_put_format(context->document, item, "colour", "colour-%zu", place + 1);
}
