/* The document of `scale`. */
#include "base/arith.h"
#include "base/text.h"
#include "report/answers/answers.h"

static bool has_room(const vs_scaling *scaling)
{
    return scaling->capacity || scaling->limit;
}

/* For programs */

static void put_range(vs_document *document, json_t *item, const char *key, uint64_t low,
                      uint64_t high)
{
    json_t *range = vs_put(document, item, key, json_array());
    vs_put_number(document, range, NULL, low);
    vs_put_number(document, range, NULL, high);
}

static void put_point(vs_document *document, const vs_scale_point *point)
{
    json_t *item = vs_put_run(document, document->list, NULL, point->run);
    put_range(document, item, "peak_reserved_range", point->low, point->high);
    vs_put_number(document, item, "value", point->value);
    vs_put_number(document, item, "floor", point->tensors);
    vs_put(document, item, "may_fail", json_boolean(point->may_fail));
}

static void put_largest(vs_document *document, json_t *list, const vs_scaled_policy *policy)
{
    json_t *item = vs_put(document, list, NULL, json_object());
    vs_put_text(document, item, "policy", policy->points->run->policy);
    vs_put_text(document, item, "allocator", policy->policy);
    vs_put_number(document, item, "value", policy->largest.value);
    vs_put_number(document, item, "safe_value", policy->largest.safe_value);
    vs_put_number(document, item, "most_value", policy->largest.most_value);
}

static void put_roles(vs_document *document, const vs_scaling *scaling)
{
    vs_put_number(document, document->json, "roles_value", scaling->roles_value);
    json_t *roles = vs_put(document, document->json, "roles", json_object());
    for (vs_role role = 0; role < VS_ROLE_COUNT; role++) {
        json_t *item = vs_put(document, roles, vs_role_name(role), json_object());
        vs_put_number(document, item, "fixed", scaling->roles[role].fixed);
        vs_put_number(document, item, "growing", scaling->roles[role].growing);
        vs_put_number(document, item, "superlinear", scaling->roles[role].superlinear);
    }
}

static void put_scaling(vs_document *document, const vs_scaling *scaling)
{
    json_t *root = document->json;
    for (size_t point = 0; point < scaling->policies->point_count; point++) {
        for (size_t i = 0; i < scaling->policy_count; i++)
            put_point(document, &scaling->policies[i].points[point]);
    }
    json_t *list = vs_put(document, root, "largest", json_array());
    for (size_t i = 0; has_room(scaling) && i < scaling->policy_count; i++)
        put_largest(document, list, &scaling->policies[i]);
    list = vs_put(document, root, "from", json_array());
    for (size_t i = 0; i < scaling->from_count; i++)
        vs_put_number(document, list, NULL, scaling->from[i]);
    vs_put_number(document, root, "gpu", (uint64_t)scaling->gpu);
    vs_put_optional(document, root, "capacity", scaling->capacity);
    vs_put_optional(document, root, "limit", scaling->limit);
    vs_put_optional(document, root, "card", scaling->card);
    vs_put_optional(document, root, "context", scaling->context);
    put_roles(document, scaling);
    vs_put_text(document, root, "doubt", scaling->doubt);
    list = vs_put(document, root, "notes", json_array());
    for (size_t i = 0; i < scaling->note_count; i++)
        vs_put_text(document, list, NULL, scaling->notes[i]);
}

/* The conclusion */

static void say_room(vs_document *document, const vs_scaling *scaling)
{
    if (scaling->limit && (!scaling->capacity || scaling->limit < scaling->capacity))
        vs_say_more(document, "under %s limit of %s",
                    scaling->is_recorded_room ? "the recorded" : "a", VS_SIZE(scaling->limit));
    else if (scaling->card && scaling->capacity + scaling->context == scaling->card)
        vs_say_more(document, "on %s card of %s", scaling->is_recorded_room ? "the recorded" : "a",
                    VS_SIZE(scaling->card));
    else
        vs_say_more(document, "in %s", VS_SIZE(scaling->capacity));
}

static void say_policy(vs_document *document, const vs_scaled_policy *policy)
{
    if (!policy->was_recorded)
        vs_say_more(document, " with %s", policy->policy);
    vs_say_what_ifs(document, policy->points->run);
}

static void say_better_policy(vs_document *document, const vs_scaling *scaling)
{
    const vs_scaled_policy *best = scaling->policies;
    for (size_t i = 1; i < scaling->policy_count; i++)
        best =
            scaling->policies[i].largest.value > best->largest.value ? &scaling->policies[i] : best;
    if (best != scaling->policies && !scaling->doubt)
        vs_say_more(document, " With %s, %s fits.", best->policy, VS_COUNT(best->largest.value));
}

static void say_largest(vs_document *document, const vs_scaling *scaling)
{
    const vs_largest *largest = &scaling->policies->largest;
    vs_say(document, VS_PART_FINDING, "%s ",
           largest->most_value ? "The largest batch or length that fits"
                               : "Not even a batch or length of 1 fits");
    say_room(document, scaling);
    say_policy(document, scaling->policies);
    bool is_range =
        (scaling->doubt || !largest->value) && largest->safe_value < largest->most_value;
    if (is_range)
        vs_say_more(document, " is between %s and %s", VS_COUNT(largest->safe_value),
                    VS_COUNT(largest->most_value));
    else if (largest->value)
        vs_say_more(document, " is %s", VS_COUNT(largest->value));
    vs_say_more(document, ".");
    if (!is_range && largest->safe_value < largest->value)
        vs_say_more(document,
                    largest->safe_value ? " To be safe, take %s." : " That is a close fit.",
                    VS_COUNT(largest->safe_value));
    say_better_policy(document, scaling);
}

static void say_prediction(vs_document *document, const vs_scaling *scaling)
{
    const vs_scale_point *point = scaling->policies->points;
    while (point->value != scaling->roles_value)
        point++;
    vs_say(document, VS_PART_FINDING, "At a batch or length of %s the job ",
           VS_COUNT(point->value));
    if (point->run->oom)
        vs_say_more(document, "runs out of memory");
    else if (scaling->doubt)
        vs_say_more(document, "reserves between %s and %s", VS_SIZE(point->low),
                    VS_SIZE(point->high));
    else
        vs_say_more(document, "reserves about %s", VS_SIZE(point->run->metrics.peak_reserved));
    say_policy(document, scaling->policies);
    vs_say_more(document, ".");
    if (!scaling->doubt)
        vs_say_more(document, " Its tensors alone need %s.", VS_SIZE(point->tensors));
}

/* The details */

static void view_largest(vs_document *document, const vs_scaling *scaling)
{
    vs_table(document, "Policy|>Largest|>Safe up to|>At best");
    for (size_t i = 0; i < scaling->policy_count; i++) {
        const vs_scaled_policy *policy = &scaling->policies[i];
        vs_cell_policy(document, policy->points->run);
        vs_cell_count(document, policy->largest.value);
        vs_cell_count(document, policy->largest.safe_value);
        vs_cell_count(document, policy->largest.most_value);
    }
}

static void add_point_row(vs_document *document, const vs_scale_point *point)
{
    vs_cell_count(document, point->value);
    vs_cell_policy(document, point->run);
    vs_cell_size(document, point->tensors);
    vs_cell(document, "%s",
            point->run->oom ? "out of memory" : VS_SIZE(point->run->metrics.peak_reserved));
    vs_cell(document, "%s", "");
    if (!point->run->oom && point->may_fail)
        vs_say_more(document, "may run out of memory");
    else if (!point->run->oom && point->low < point->high)
        vs_say_more(document, "%s to %s", VS_SIZE(point->low), VS_SIZE(point->high));
}

static void view_points(vs_document *document, const vs_scaling *scaling)
{
    vs_table(document, ">At|Policy|>Tensors|>Peak reserved|Range");
    for (size_t point = 0; point < scaling->policies->point_count; point++) {
        for (size_t i = 0; i < scaling->policy_count; i++)
            add_point_row(document, &scaling->policies[i].points[point]);
    }
}

static void add_role_row(vs_document *document, const char *label, const vs_role_growth *role,
                         bool has_superlinear)
{
    const uint64_t sizes[] = {role->fixed, role->growing, role->superlinear};
    vs_cell(document, "%s", label);
    for (size_t i = 0; i < VS_COUNT_OF(sizes) - !has_superlinear; i++)
        vs_cell(document, "%s", sizes[i] ? VS_SIZE(sizes[i]) : "");
}

static void view_roles(vs_document *document, const vs_scaling *scaling)
{
    vs_role_growth total = {0};
    for (vs_role role = 0; role < VS_ROLE_COUNT; role++) {
        total.fixed += scaling->roles[role].fixed;
        total.growing += scaling->roles[role].growing;
        total.superlinear += scaling->roles[role].superlinear;
    }
    bool has_superlinear = total.superlinear >= VS_MIB;
    vs_say(document, VS_PART_HEADING, "What grows: the tensors at their peak, at %s%s",
           VS_COUNT(scaling->roles_value),
           scaling->policies->points->run->spec.edits ? ", before the what-ifs" : "");
    vs_table(document, has_superlinear ? "Role|>Fixed|>Grows|>Of that, with the square or faster"
                                       : "Role|>Fixed|>Grows");
    for (vs_role role = 0; role < VS_ROLE_COUNT; role++) {
        if (scaling->roles[role].fixed || scaling->roles[role].growing)
            add_role_row(document, vs_role_label(role), &scaling->roles[role], has_superlinear);
    }
    add_role_row(document, "Total", &total, has_superlinear);
}

static void say_basis(vs_document *document, const vs_scaling *scaling)
{
    vs_say(document, VS_PART_BULLET, "Predicted from the recordings at");
    for (size_t i = 0; i < scaling->from_count; i++)
        vs_say_more(document, "%s %s",
                    i == 0                        ? ""
                    : i + 1 < scaling->from_count ? ","
                                                  : " and",
                    VS_COUNT(scaling->from[i]));
    vs_say_more(document,
                ", for the steps that they hold. Kernels or branches that only other sizes meet "
                "are outside the ranges, and can add a tenth or more to what is reserved.");
    bool has_span = false;
    for (size_t i = 0; i < scaling->policy_count; i++)
        has_span |=
            scaling->policies[i].largest.safe_value < scaling->policies[i].largest.most_value;
    if (has_span)
        vs_say(document, VS_PART_BULLET,
               "Between \"Safe up to\" and \"At best\" a value may fit or fail, by how its blocks "
               "split, the driver's addresses, or growth that the recordings leave open.");
    if (scaling->card)
        vs_say(document, VS_PART_BULLET,
               "The CUDA context takes %s of the card. Other processes are not counted.",
               VS_SIZE(vs_round_up(scaling->context, VS_MIB)));
    else if (!scaling->limit)
        vs_say(document, VS_PART_BULLET,
               "The CUDA context comes on top; --total-memory SIZE finds what fits on a card.");
    for (size_t i = 0; i < scaling->note_count; i++)
        vs_say(document, VS_PART_BULLET, "%s", scaling->notes[i]);
}

/* The table has the range over address orders already. */
static void say_run_notes(vs_document *document, const vs_scaling *scaling)
{
    vs_remarks remarks = {0};
    for (size_t i = 0; i < scaling->policy_count; i++) {
        const vs_scaled_policy *policy = &scaling->policies[i];
        for (size_t point = 0; point < policy->point_count; point++) {
            const vs_run *run = policy->points[point].run;
            for (size_t note = 0; note < run->note_count; note++) {
                if (!vs_ends_with(run->notes[note], "that the driver hands out."))
                    vs_remark(&remarks, policy->policy, run->notes[note]);
            }
        }
    }
    vs_say_remarks(document, &remarks, scaling->policy_count);
}

vs_status vs_scaling_document(const vs_scaling *scaling, vs_document **document, vs_error *error)
{
    vs_document *made = vs_document_about(scaling->trace, "points");
    if (!made)
        return vs_document_finish(made, document, error);
    put_scaling(made, scaling);
    (has_room(scaling) ? say_largest : say_prediction)(made, scaling);
    if (scaling->doubt)
        vs_say_more(made, " %s", scaling->doubt);
    if (has_room(scaling))
        view_largest(made, scaling);
    view_points(made, scaling);
    view_roles(made, scaling);
    say_basis(made, scaling);
    say_run_notes(made, scaling);
    vs_put_scaling_plot(made, scaling);
    return vs_document_finish(made, document, error);
}
