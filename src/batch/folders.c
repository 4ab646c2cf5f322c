#include "batch/folders.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

#include "base/intern.h"
#include "base/text.h"
#include "model/notes.h"

bool vs_input_is_folder(const vs_input *input)
{
    struct stat file;
    return !input->trace && !input->label && stat(vs_input_name(input), &file) == 0 &&
           S_ISDIR(file.st_mode);
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static bool add_path(vs_file_batch *files, const char *folder, const char *name)
{
    char *path = vs_format("%s%s%s", folder, vs_ends_with(folder, "/") ? "" : "/", name);
    struct stat file;
    bool is_file = path && (stat(path, &file) != 0 || S_ISREG(file.st_mode));
    if (is_file && VS_PUSH(&files->paths, path))
        return true;
    bool ok = path && !is_file;
    free(path);
    return ok;
}

static vs_status list_paths(const char *folder, vs_file_batch *files, vs_error *error)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, is_visible, versionsort);
    if (count < 0)
        return vs_fail(error, errno == ENOMEM ? VS_NO_MEMORY : VS_BAD_INPUT,
                       "cannot read the folder %s: %s", folder, strerror(errno));
    bool ok = true;
    for (int i = 0; i < count; i++) {
        ok = ok && add_path(files, folder, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return ok ? VS_OK : vs_fail_no_memory(error);
}

static uint32_t kind_of(vs_interner *kinds, const char *path)
{
    char letters[NAME_MAX + 1];
    size_t length = 0;
    for (const char *byte = vs_base_name(path); *byte && length < sizeof letters; byte++) {
        if (*byte < '0' || *byte > '9')
            letters[length++] = *byte;
    }
    return vs_intern(kinds, letters, length);
}

/* Reads the files of each kind until one is a trace. */
static vs_status find_traces(char *const *paths, size_t count, vs_interner *kinds, bool *is_trace,
                             vs_error *error)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t kind = kind_of(kinds, paths[i]);
        if (kind == VS_NONE)
            return vs_fail_no_memory(error);
        if (is_trace[kind])
            continue;
        vs_trace *trace;
        vs_status status = vs_trace_open(paths[i], &trace, error);
        is_trace[kind] = status == VS_OK;
        vs_trace_free(trace);
        if (status == VS_NO_MEMORY)
            return status;
    }
    return VS_OK;
}

static vs_status add_folder(const char *folder, vs_file_batch *files, vs_error *error)
{
    size_t first = files->paths.count;
    size_t before = files->inputs.count;
    VS_TRY(list_paths(folder, files, error));
    size_t count = files->paths.count - first;
    if (count == 0)
        return vs_fail(error, VS_BAD_INPUT, "the folder %s holds no files", folder);
    char *const *paths = files->paths.items + first;
    vs_interner kinds = {0};
    bool *is_trace = vs_zeroed(count, sizeof *is_trace);
    vs_status status =
        is_trace ? find_traces(paths, count, &kinds, is_trace, error) : vs_fail_no_memory(error);
    for (size_t i = 0; status == VS_OK && i < count; i++) {
        uint32_t kind = kind_of(&kinds, paths[i]);
        if (kind == VS_NONE || (is_trace[kind] && !VS_PUSH(&files->inputs, (vs_input){paths[i]})))
            status = vs_fail_no_memory(error);
    }
    free(is_trace);
    vs_interner_clear(&kinds);
    if (status != VS_OK || files->inputs.count > before)
        return status;
    vs_error_prefix(error, "the folder %s holds no trace; ", folder);
    return error->status = VS_BAD_INPUT;
}

vs_status vs_batch_list_files(const vs_batch *batch, vs_file_batch *files, vs_error *error)
{
    *files = (vs_file_batch){*batch};
    for (const vs_input *input = batch->inputs; input != batch->inputs + batch->input_count;
         input++) {
        if (vs_input_is_folder(input))
            VS_TRY(vs_batch_tolerate(batch, add_folder(vs_input_name(input), files, error), error));
        else if (!VS_PUSH(&files->inputs, *input))
            return vs_fail_no_memory(error);
    }
    files->batch.inputs = files->inputs.items;
    files->batch.input_count = files->inputs.count;
    return VS_OK;
}

void vs_file_batch_clear(vs_file_batch *files)
{
    vs_notes_free(files->paths.items, files->paths.count);
    free(files->inputs.items);
}
