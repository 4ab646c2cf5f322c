#include <math.h>
#include <vramsim/leaderboard.h>

#include "base/arith.h"
#include "base/text.h"
#include "report/page/axis.h"

enum {
    ROW_HEIGHT = 44, /* pixels */
    X_AXIS_HEIGHT = 48,
    MOST_STEPS = 8,
    COLOURS = 8,
    MOST_NAMED = 3,   /* recordings in one note */
    PER_PERCENT = 100 /* the axis counts in hundredths of a percent */
};

static double excess_percent(double card)
{
    return 100 * (card - 1);
}

static bool finishes_any(const vs_leaderboard *board, const vs_policy_standing *standing)
{
    return standing->failures < board->trace_count;
}

/* For programs */

static void put_scores(vs_document *document, const vs_leaderboard *board)
{
    json_t *list = vs_put_list(document, document->json, "scores");
    for (const vs_scored_trace *trace = board->traces; trace < board->traces + board->trace_count;
         trace++) {
        for (size_t i = 0; i < board->policy_count; i++) {
            const vs_score *score = &trace->scores[i];
            json_t *item = vs_put_object(document, list, NULL);
            vs_put_text(document, item, "trace", trace->name);
            vs_put(document, item, "gpu", json_integer(trace->gpu));
            vs_put_text(document, item, "policy", board->standings[i].policy);
            vs_put_number(document, item, "peak_requested", score->peak_requested);
            vs_put_number(document, item, "peak_reserved", score->peak_reserved);
            vs_put_number(document, item, "floor", score->floor);
            vs_put_optional(document, item, "min_capacity", score->min_capacity);
            vs_put_number(document, item, "syncs", score->syncs);
            vs_put_number(document, item, "driver_us", score->driver_us);
            vs_put(document, item, "estimate", json_boolean(score->is_estimate));
        }
    }
}

static void put_standing(vs_document *document, const vs_policy_standing *standing, bool has_card)
{
    json_t *item = vs_put_object(document, document->list, NULL);
    vs_put_text(document, item, "policy", standing->policy);
    vs_put(document, item, "mean_card", has_card ? json_real(standing->mean_card) : json_null());
    vs_put(document, item, "worst_card", has_card ? json_real(standing->worst_card) : json_null());
    vs_put_real(document, item, "mean_efficiency", standing->mean_efficiency);
    vs_put_real(document, item, "worst_efficiency", standing->worst_efficiency);
    vs_put_number(document, item, "syncs", standing->syncs);
    vs_put_number(document, item, "driver_us", standing->driver_us);
    vs_put_number(document, item, "failures", standing->failures);
    vs_put_number(document, item, "estimates", standing->estimates);
}

/* For people */

static void say_finding(vs_document *document, const vs_leaderboard *board)
{
    const vs_policy_standing *best = board->standings;
    vs_say(document, VS_PART_FINDING, "Over %s recording%s, ", VS_COUNT(board->trace_count),
           board->trace_count == 1 ? "" : "s");
    if (best->failures > 0)
        vs_say_more(document, "no policy always finishes.");
    else
        vs_say_more(document,
                    "%s needs the smallest card: on average %.1f%% more than the tensors.",
                    best->policy, excess_percent(best->mean_card));
}

static void add_row(vs_document *document, const vs_policy_standing *standing, bool has_card)
{
    vs_cell(document, "%s", standing->policy);
    if (has_card) {
        vs_cell(document, "%+.1f%%", excess_percent(standing->mean_card));
        vs_cell(document, "%+.1f%%", excess_percent(standing->worst_card));
    } else {
        vs_cell(document, "none");
        vs_cell(document, "none");
    }
    vs_cell(document, "%.1f%%", 100 * standing->mean_efficiency);
    vs_cell(document, "%.1f%%", 100 * standing->worst_efficiency);
    vs_cell_count(document, standing->syncs);
    vs_cell(document, "%.1f ms", (double)standing->driver_us / 1000);
}

/* Adds the name at `place` in a list of `count`, of which only the first are shown. */
static void say_name(vs_document *document, const char *name, size_t place, size_t count)
{
    if (place < MOST_NAMED)
        vs_say_more(document, "%s%s", place ? ", " : ": ", name);
    if (place + 1 == count && count > MOST_NAMED)
        vs_say_more(document, " and %s more", VS_COUNT(count - MOST_NAMED));
    vs_say_more(document, "%s", place + 1 == count ? "." : "");
}

static void say_estimates(vs_document *document, const vs_leaderboard *board, size_t policy)
{
    const vs_policy_standing *standing = &board->standings[policy];
    vs_say(document, VS_PART_BULLET, "%s is an estimate on %s of them", standing->policy,
           VS_COUNT(standing->estimates));
    if (standing->estimates == board->trace_count) {
        vs_say_more(document, "; `replay` says why.");
        return;
    }
    for (size_t i = 0, place = 0; i < board->trace_count; i++) {
        if (board->traces[i].scores[policy].is_estimate)
            say_name(document, board->traces[i].name, place++, standing->estimates);
    }
    vs_say_more(document, " `replay` says why.");
}

static void say_left_out(vs_document *document, const vs_leaderboard *board)
{
    size_t partial = board->left_out - board->tiny;
    if (partial > 0)
        vs_say(document, VS_PART_BULLET, "Left out, for want of a whole run that finished");
    for (size_t i = 0; i < partial; i++)
        say_name(document, board->left_out_names[i], i, partial);
    if (board->tiny > 0)
        vs_say(document, VS_PART_BULLET, "Left out, with under %s of tensors",
               VS_SIZE(VS_TINY_FLOOR));
    for (size_t i = 0; i < board->tiny; i++)
        say_name(document, board->left_out_names[partial + i], i, board->tiny);
}

static void say_notes(vs_document *document, const vs_leaderboard *board)
{
    vs_say(document, VS_PART_BULLET,
           "Card is the smallest capacity against what the tensors need. The other figures are "
           "with memory to spare: efficiency is peak requested over peak reserved, and the last "
           "two are totals.");
    for (size_t i = 0; i < board->policy_count; i++) {
        const vs_policy_standing *standing = &board->standings[i];
        if (standing->failures > 0)
            vs_say(document, VS_PART_BULLET, "%s never finishes %s of them.", standing->policy,
                   VS_COUNT(standing->failures));
        if (standing->estimates > 0)
            say_estimates(document, board, i);
        if (vs_equal(standing->policy, "offline") &&
            standing->mean_card > board->standings->mean_card)
            vs_say(document, VS_PART_BULLET,
                   "offline is no bound: it never waits for a pending free, and a policy that does "
                   "can need less.");
    }
    say_left_out(document, board);
}

/* The plot: the values for leaderboard.html */

static uint64_t plotted(double card)
{
    return (uint64_t)fmin(fmax(excess_percent(card) * PER_PERCENT, 0), (double)UINT32_MAX);
}

static void put_plot_row(vs_document *document, json_t *row, const vs_leaderboard *board,
                         size_t policy, const vs_axis *axis)
{
    const vs_policy_standing *standing = &board->standings[policy];
    vs_put_text(document, row, "name", standing->policy);
    vs_put_format(document, row, "colour", "colour-%zu", policy % COLOURS + 1);
    vs_put_number(document, row, "y", policy * ROW_HEIGHT);
    vs_put_real(document, row, "mean", vs_across(axis, plotted(standing->mean_card)));
    json_t *points = vs_put_list(document, row, "points");
    for (size_t i = 0; i < board->trace_count; i++) {
        const vs_score *score = &board->traces[i].scores[policy];
        double card = (double)score->min_capacity / (double)vs_max(score->floor, 1);
        if (score->min_capacity == 0)
            continue;
        json_t *point = vs_put_object(document, points, NULL);
        vs_put_real(document, point, "x", vs_across(axis, plotted(card)));
        vs_put_format(document, point, "tip", "%s: %s (%+.1f%%)", board->traces[i].name,
                      VS_SIZE(score->min_capacity), excess_percent(card));
    }
}

static void put_plot(vs_document *document, const vs_leaderboard *board)
{
    uint64_t highest = PER_PERCENT;
    for (size_t i = 0; i < board->policy_count; i++)
        highest = vs_max(highest, plotted(board->standings[i].worst_card));
    vs_axis axis = vs_axis_of("Percent above the tensors", PER_PERCENT, highest, MOST_STEPS);
    uint64_t bottom = board->policy_count * ROW_HEIGHT;
    document->figure = json_object();
    json_t *item = vs_put_object(document, document->figure, "leaderboard");
    json_t *rows = vs_put_list(document, item, "rows");
    for (size_t i = 0; i < board->policy_count; i++)
        put_plot_row(document, vs_put_object(document, rows, NULL), board, i, &axis);
    vs_put_axis(document, item, "x_axis", &axis, (double)bottom);
    vs_put_number(document, item, "bottom", bottom);
    vs_put_number(document, item, "height", bottom + X_AXIS_HEIGHT);
}

vs_status vs_leaderboard_document(const vs_leaderboard *leaderboard, vs_document **document,
                                  vs_error *error)
{
    vs_document *made = vs_document_new("policies");
    if (!made)
        return vs_document_finish(made, document, error);
    say_finding(made, leaderboard);
    vs_table(made, "Policy|>Card|>Worst|>Efficiency|>Worst|>Syncs|>Driver time");
    for (size_t i = 0; i < leaderboard->policy_count; i++) {
        const vs_policy_standing *standing = &leaderboard->standings[i];
        put_standing(made, standing, finishes_any(leaderboard, standing));
        add_row(made, standing, finishes_any(leaderboard, standing));
    }
    put_scores(made, leaderboard);
    vs_put_number(made, made->json, "left_out", leaderboard->left_out);
    json_t *names = vs_put_list(made, made->json, "left_out_traces");
    for (size_t i = 0; i < leaderboard->left_out; i++)
        vs_put_text(made, names, NULL, leaderboard->left_out_names[i]);
    say_notes(made, leaderboard);
    put_plot(made, leaderboard);
    return vs_document_finish(made, document, error);
}
