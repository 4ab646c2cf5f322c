/* A comparison as TAP: a test for each pair, and for each run with no partner. Only a broken rule
 * fails one, so the tests agree with the exit status. */
#include "report/changes/changes.h"

/* The description is the last sentence of `words`, which this clears. */
static void add_test(const vs_comparison_view *words, vs_document *document, uint64_t broken_rules,
                     const char *skipped)
{
    vs_document *sentence = words->document;
    vs_say_more(sentence, "%s", broken_rules ? "; it breaks " : "");
    vs_say_broken_rules(words, broken_rules);
    document->failed |= sentence->failed;
    if (!sentence->failed)
        vs_add_test(document, !broken_rules, broken_rules ? NULL : skipped, "%s",
                    VS_LAST(&sentence->texts));
    vs_document_clear(sentence);
}

static void add_pair(const vs_comparison_view *words, vs_document *document, const vs_pair *pair)
{
    vs_say(words->document, VS_PART_TEXT, "%s", "");
    vs_say_run_name(words->document, words->naming, pair->runs[VS_NEW]);
    vs_say_more(words->document, ": %s%s: ", vs_trend_name(pair->verdict),
                pair->depends_on_order ? " under the default address order only" : "");
    vs_say_pair_change(words->document, pair);
    add_test(words, document, pair->broken_rules, NULL);
}

static void add_unpaired(const vs_comparison_view *words, vs_document *document,
                         const vs_unpaired *lone)
{
    vs_say(words->document, VS_PART_TEXT, "%s", "");
    vs_say_run_name(words->document, words->naming, lone->run);
    vs_say_more(words->document, ": only in '%s'", words->comparison->names[lone->side]);
    add_test(words, document, lone->broken_rules,
             lone->superseded ? "a later run took its place" : "it has no partner");
}

void vs_add_comparison_tests(const vs_comparison_view *view)
{
    const vs_comparison *comparison = view->comparison;
    vs_document sentence = {0};
    vs_comparison_view words = *view;
    words.document = &sentence;
    for (size_t i = 0; i < comparison->pair_count; i++)
        add_pair(&words, view->document, comparison->worst_first[i]);
    for (size_t i = 0; i < comparison->unpaired_count; i++)
        add_unpaired(&words, view->document, &comparison->unpaired[i]);
    if (comparison->unread && comparison->gate_failed)
        vs_add_test(view->document, false, NULL, "every rank can be read");
    if (comparison->pair_count == 0)
        vs_add_test(view->document, !comparison->gate_failed,
                    comparison->gate_failed ? NULL : "there are no rules",
                    "there is something to compare");
}
