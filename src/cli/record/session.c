#include "cli/record/session.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/wrapped.h"

#define CLAIM "trace"

/* A mistake here would otherwise show only when the program has ended. */
static vs_status check_output(const char *output, const char *name, char folder[PATH_MAX],
                              vs_error *error)
{
    struct stat file;
    if (!*name || vs_equal(output, "-") || (stat(output, &file) == 0 && !S_ISREG(file.st_mode)))
        return vs_fail(error, VS_BAD_INPUT, "-o must name a plain file, not '%s'", output);
    char *given = vs_format("%.*s.", (int)(name - output), output);
    if (!given)
        return vs_fail_no_memory(error);
    bool is_writable = realpath(given, folder) && access(folder, W_OK | X_OK) == 0;
    int reason = errno;
    free(given);
    if (is_writable)
        return VS_OK;
    return vs_fail(error, VS_BAD_INPUT, "cannot write %s: %s", output, strerror(reason));
}

static vs_status make_claims_folder(vs_session *session, vs_error *error)
{
    const char *temporary = vs_temporary_folder();
    char *folder = vs_format("%s/vramsim-record-XXXXXX", temporary);
    if (!folder)
        return vs_fail_no_memory(error);
    if (!mkdtemp(folder)) {
        vs_error_set(error, VS_ENVIRONMENT, "cannot make a folder in %s: %s", temporary,
                     strerror(errno));
        free(folder);
        return VS_ENVIRONMENT;
    }
    session->claims = folder;
    return vs_export("VRAMSIM_RECORD_CLAIMS", strdup(folder), error);
}

vs_status vs_session_open(vs_session *session, const char *output, vs_error *error)
{
    const char *slash = strrchr(output, '/');
    const char *name = slash ? slash + 1 : output;
    const char *suffix = strchrnul(name + strspn(name, "."), '.');
    *session = (vs_session){.stem = strndup(output, (size_t)(suffix - output)), .suffix = suffix};
    if (!session->stem)
        return vs_fail_no_memory(error);
    char folder[PATH_MAX];
    VS_TRY(check_output(output, name, folder, error));
    /* In full, since the program may change its folder. */
    VS_TRY(vs_export("VRAMSIM_RECORD_STEM",
                     vs_format("%s/%.*s", folder, (int)(suffix - name), name), error));
    VS_TRY(vs_export("VRAMSIM_RECORD_SUFFIX", strdup(suffix), error));
    return make_claims_folder(session, error);
}

static int compare_paths(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

static bool add_trace(vs_session *session, DIR *claims, const char *claim)
{
    struct stat file;
    if (!vs_starts_with(claim, CLAIM) || fstatat(dirfd(claims), claim, &file, 0) != 0 ||
        file.st_size == 0)
        return true;
    char *path = vs_format("%s%s%s", session->stem, claim + strlen(CLAIM), session->suffix);
    if (path && VS_PUSH(&session->traces, path))
        return true;
    free(path);
    return false;
}

vs_status vs_session_collect(vs_session *session, vs_error *error)
{
    DIR *claims = opendir(session->claims);
    if (!claims)
        return vs_fail(error, VS_ENVIRONMENT, "cannot tell which traces were written: %s: %s",
                       session->claims, strerror(errno));
    bool listed = true;
    for (const struct dirent *entry; listed && (entry = readdir(claims));)
        listed = add_trace(session, claims, entry->d_name);
    (void)closedir(claims);
    VS_SORT(&session->traces, compare_paths);
    return listed ? VS_OK : vs_fail_no_memory(error);
}

static void remove_claims(const char *folder)
{
    DIR *claims = opendir(folder);
    if (!claims)
        return;
    for (const struct dirent *entry; (entry = readdir(claims));) {
        if (vs_starts_with(entry->d_name, CLAIM))
            (void)unlinkat(dirfd(claims), entry->d_name, 0);
    }
    (void)closedir(claims);
    (void)rmdir(folder);
}

void vs_session_close(vs_session *session)
{
    if (session->claims)
        remove_claims(session->claims);
    VS_EACH (path, &session->traces)
        free(*path);
    free((void *)session->traces.items);
    free(session->claims);
    free(session->stem);
}
