/* The labels in a database. */
#include "base/text.h"
#include "store/database.h"

enum {
    MOST_LABELS_LISTED = 8
};

/* A merge keeps the time at which a run was stored, but gives it a new id. */
vs_status vs_store_labels(vs_store *store, vs_text_list *labels, vs_error *error)
{
    return vs_db_texts(store,
                       "SELECT label FROM runs GROUP BY label ORDER BY min(created), min(id)",
                       labels, error);
}

static vs_status reject_label(const vs_store *store, const char *label, const vs_text_list *labels,
                              vs_error *error)
{
    vs_buffer listed = {0};
    vs_suggestion nearest = {.typed = label};
    for (size_t i = 0; i < labels->count; i++) {
        vs_suggestion_offer(&nearest, labels->items[i]);
        if (i <= MOST_LABELS_LISTED)
            vs_buffer_printf(&listed, i == MOST_LABELS_LISTED ? ", ..." : "%s'%s'", i ? ", " : "",
                             labels->items[i]);
    }
    vs_error_set(error, VS_BAD_INPUT, "there is no label '%s' in %s, which has %s", label,
                 store->path, listed.count ? listed.items : "no runs");
    vs_buffer_clear(&listed);
    return vs_error_suggest(error, &nearest);
}

vs_status vs_store_has_label(vs_store *store, const char *label, bool *found, vs_error *error)
{
    sqlite3_stmt *query = NULL;
    vs_status status = vs_store_select(store, "SELECT 1 FROM runs",
                                       &(vs_run_filter){.label = label}, " LIMIT 1", &query, error);
    int code = status == VS_OK ? sqlite3_step(query) : SQLITE_DONE;
    *found = code == SQLITE_ROW;
    if (status == VS_OK)
        status = vs_db_check(store, code, error);
    sqlite3_finalize(query);
    return status;
}

vs_status vs_store_check_label(vs_store *store, const char *label, vs_error *error)
{
    bool found;
    VS_TRY(vs_store_has_label(store, label, &found, error));
    if (found)
        return VS_OK;
    vs_text_list labels = {0};
    vs_status status = vs_store_labels(store, &labels, error);
    if (status == VS_OK)
        status = reject_label(store, label, &labels, error);
    vs_text_list_clear(&labels);
    return status;
}
