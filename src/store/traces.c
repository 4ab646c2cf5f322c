/* Stored traces: each once, in the binary format, under its content hash. */
#include "base/sha256.h"
#include "base/text.h"
#include "store/database.h"
#include "trace/binary.h"

/* A good copy takes the place of a damaged one. */
vs_status vs_store_put_encoded(vs_store *store, const char *hash, const vs_buffer *encoded,
                               vs_error *error)
{
    sqlite3_stmt *insert;
    VS_TRY(vs_db_prepare(store,
                         "INSERT INTO traces (hash, data) VALUES (?, ?) ON CONFLICT (hash) DO "
                         "UPDATE SET data = excluded.data WHERE data IS NOT excluded.data",
                         &insert, error));
    sqlite3_bind_text(insert, 1, hash, -1, SQLITE_STATIC);
    vs_status status = vs_db_check(
        store, sqlite3_bind_blob64(insert, 2, encoded->items, encoded->count, SQLITE_STATIC),
        error);
    if (status == VS_OK)
        status = vs_db_step(store, insert, error);
    sqlite3_finalize(insert);
    return status;
}

vs_status vs_store_get_encoded(vs_store *store, const char *hash, vs_buffer *encoded,
                               vs_error *error)
{
    sqlite3_stmt *query;
    VS_TRY(vs_db_prepare(store, "SELECT data FROM traces WHERE hash = ?", &query, error));
    sqlite3_bind_text(query, 1, hash, -1, SQLITE_STATIC);
    int code = sqlite3_step(query);
    const void *bytes = code == SQLITE_ROW ? sqlite3_column_blob(query, 0) : NULL;
    if (bytes)
        vs_buffer_append(encoded, bytes, (size_t)sqlite3_column_bytes(query, 0));
    vs_status status = vs_db_check(store, bytes ? code : sqlite3_errcode(store->db), error);
    sqlite3_finalize(query);
    return encoded->failed ? vs_fail_no_memory(error) : status;
}

static vs_status hash_body(vs_reader **reader, char hash[VS_HASH_TEXT])
{
    vs_sha256 sum;
    vs_sha256_start(&sum);
    VS_TRY(vs_reader_decompress(reader));
    for (; vs_reader_need(*reader, 1); (*reader)->next = (*reader)->end)
        vs_sha256_add(&sum, (*reader)->next, vs_reader_available(*reader));
    vs_sha256_finish(&sum, hash);
    return (*reader)->status;
}

vs_status vs_store_check_encoded(const vs_store *store, const char *hash, const vs_buffer *encoded,
                                 vs_error *error)
{
    const size_t header = VS_BINARY_MAGIC_SIZE + 1;
    char found[VS_HASH_TEXT] = "";
    vs_status status = VS_BAD_INPUT;
    if (encoded->count > header &&
        memcmp(encoded->items, VS_BINARY_MAGIC, VS_BINARY_MAGIC_SIZE) == 0 &&
        encoded->items[header - 1] > 0 && encoded->items[header - 1] <= VS_BINARY_VERSION) {
        vs_reader *reader;
        VS_TRY(vs_reader_open_memory(encoded->items + header, encoded->count - header, &reader,
                                     error));
        status = hash_body(&reader, found);
        vs_reader_close(reader);
    }
    if (status == VS_NO_MEMORY || (status == VS_OK && vs_equal(found, hash)))
        return status;
    return vs_fail(error, VS_BAD_INPUT,
                   "the trace %.12s in %s is %s; replay or merge a good copy to mend it", hash,
                   store->path, encoded->count ? "damaged" : "missing");
}

vs_status vs_store_decode(const vs_store *store, const char *hash, const vs_buffer *encoded,
                          const char *name, vs_trace **trace, vs_error *error)
{
    *trace = NULL;
    VS_TRY(vs_store_check_encoded(store, hash, encoded, error));
    return vs_binary_decode(encoded->items, encoded->count, name, trace, error);
}

vs_status vs_store_get_trace(vs_store *store, const char *hash, vs_trace **trace, vs_error *error)
{
    vs_buffer encoded = {0};
    *trace = NULL;
    vs_status status = vs_store_get_encoded(store, hash, &encoded, error);
    if (status == VS_OK)
        status = vs_store_decode(store, hash, &encoded, hash, trace, error);
    vs_buffer_clear(&encoded);
    return status;
}
