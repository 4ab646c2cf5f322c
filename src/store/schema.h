/* The version of a database, and its upgrade to the current one. */
#ifndef VS_STORE_SCHEMA_H
#define VS_STORE_SCHEMA_H

#include "store/database.h"

#define VS_SCHEMA_VERSION 2

/* The key of a run in version 1. */
#define VS_KEY_1                                                                              \
    "label, workload, trace_hash, gpu, policy, binary_hash, device, capacity, memory_limit, " \
    "total_memory, model_version"

/* 0 for an empty file. Refuses a foreign one, or a newer one. Call it within a transaction. */
vs_status vs_schema_version(vs_store *store, int64_t *version, vs_error *error);

/* Creates or migrates the tables, in one transaction. */
vs_status vs_schema_upgrade(vs_store *store, vs_error *error);

#endif
