/* The plain text passes through a window, in blocks of a fixed size with a margin on each side, so
 * the result does not depend on how the bytes arrive. */
#include "import/message/log.h"

#include "base/arith.h"
#include "base/array.h"
#include "import/message/collection.h"
#include "import/message/plain.h"
#include "import/message/signs.h"
#include "import/message/wordings.h"

#define MARGIN (128 * VS_KIB) /* holds a traceback, or a message among the lines of other ranks */
#define BLOCK (1 * VS_MIB)

enum {
    MOST_PATTERNS = 64, /* the signs, then the openings of messages; each is a bit of a set */
    LETTERS_LOOKED_UP = 12
};

struct vs_log_search {
    vs_plain plain;
    vs_buffer window; /* starts with a NUL */
    size_t searched;  /* an offset in it */
    uint64_t line;    /* there */

    const char *patterns[MOST_PATTERNS];
    size_t sign_count;
    uint64_t may_have[LETTERS_LOOKED_UP][256]; /* the patterns that allow this byte at this place */

    vs_collection found;
    uint64_t signs_seen;
};

/* From its first number on, a pattern allows any byte. */
static void add_pattern(vs_log_search *search, size_t index, const char *pattern)
{
    uint64_t bit = UINT64_C(1) << index;
    search->patterns[index] = pattern;
    for (size_t place = 0; place < LETTERS_LOOKED_UP; place++) {
        pattern += *pattern == ' ';
        for (unsigned byte = 0; !vs_is_word(*pattern) && byte < 256; byte++)
            search->may_have[place][byte] |= bit;
        if (vs_is_word(*pattern))
            search->may_have[place][(uint8_t)*pattern++] |= bit;
    }
}

vs_log_search *vs_log_search_new(void)
{
    vs_log_search *search = calloc(1, sizeof *search);
    if (!search)
        return NULL;
    size_t count = 0;
    for (; vs_sign_at(count); count++)
        add_pattern(search, count, vs_sign_at(count)->pattern);
    for (search->sign_count = count;
         count < MOST_PATTERNS && vs_opening_at(count - search->sign_count); count++)
        add_pattern(search, count, vs_opening_at(count - search->sign_count));
    vs_buffer_putc(&search->window, '\0');
    search->searched = search->line = 1;
    return search;
}

void vs_log_search_free(vs_log_search *search)
{
    if (!search)
        return;
    vs_buffer_clear(&search->window);
    vs_map_clear(&search->found.places);
    free(search->found.log.items);
    free(search);
}

/* The patterns that may start at `at`, going by its letters up to any gap but the usual ones. */
static uint64_t look_up(const vs_log_search *search, const char *at)
{
    uint64_t candidates = search->may_have[0][(uint8_t)*at++];
    for (size_t place = 1; candidates && place < LETTERS_LOOKED_UP; place++) {
        at += *at == ' ' || *at == '_';
        if (*at == '-' || *at == '.' || *at == ':' || *at == ',')
            at += 1 + (at[1] == ' ');
        if (!vs_is_word(*at))
            break;
        candidates &= search->may_have[place][(uint8_t)*at++];
    }
    return candidates;
}

static void take_message(vs_log_search *search, char *at, vs_writer writer)
{
    vs_message message;
    vs_log_system *system = &search->found.log.system;
    if (!vs_read_message(at, writer, &message, system))
        return;
    message.line = search->line;
    if (message.form < VS_MESSAGE_SUMMARY)
        vs_read_traceback(at, writer, &message, system);
    search->window.failed |= !vs_collect_message(&search->found, &message);
}

static void try_patterns(vs_log_search *search, char *at, uint64_t candidates)
{
    vs_writer writer = vs_writer_of(vs_line_start(at));
    for (; candidates; candidates &= candidates - 1) {
        unsigned index = (unsigned)__builtin_ctzll(candidates);
        if (!vs_match_phrase(search->patterns[index], at, writer, false).end)
            continue;
        if (index >= search->sign_count) {
            take_message(search, at, writer);
            return;
        }
        search->signs_seen |= UINT64_C(1) << index;
    }
}

static void search_up_to(vs_log_search *search, size_t end)
{
    char *text = search->window.items;
    for (size_t i = search->searched; i < end; i++) {
        search->line += text[i] == '\n';
        if (!search->may_have[0][(uint8_t)text[i]] || vs_is_letter(text[i - 1]))
            continue;
        uint64_t candidates = look_up(search, text + i) & ~search->signs_seen;
        if (candidates)
            try_patterns(search, text + i, candidates);
    }
    search->searched = end;
}

static void search_block(vs_log_search *search)
{
    vs_buffer *window = &search->window;
    size_t end = search->searched + BLOCK;
    char hidden = window->items[end + MARGIN];
    window->items[end + MARGIN] = '\0';
    search_up_to(search, end);
    window->items[end + MARGIN] = hidden;

    size_t dropped = end - MARGIN - 1;
    memmove(window->items + 1, window->items + 1 + dropped, window->count - dropped);
    window->count -= dropped;
    search->searched -= dropped;
}

void vs_log_search_feed(vs_log_search *search, const uint8_t *bytes, size_t size)
{
    for (size_t at = 0; at < size; at += BLOCK) {
        vs_plain_append(&search->plain, bytes + at, vs_min(size - at, BLOCK), &search->window);
        while (search->window.count >= search->searched + BLOCK + MARGIN)
            search_block(search);
    }
}

/* Returns the best hint, or NULL. */
static const char *apply_signs(const vs_log_search *search, vs_log *log)
{
    const char *hint = NULL;
    for (size_t i = search->sign_count; i-- > 0;) {
        const vs_sign *sign = vs_sign_at(i);
        if (!(search->signs_seen >> i & 1))
            continue;
        hint = sign->hint ? sign->hint : hint;
        log->device = sign->device ? sign->device : log->device;
        log->expands |= sign->expands;
        log->is_deployed |= sign->is_deployed;
    }
    if (log->system == VS_LOG_ANY_SYSTEM && search->plain.shows_windows)
        log->system = VS_LOG_WINDOWS;
    return hint;
}

vs_status vs_log_search_finish(vs_log_search *search, vs_log **log, const char **hint,
                               vs_error *error)
{
    vs_log *found = &search->found.log;
    *log = NULL;
    search_up_to(search, search->window.count);
    *hint = apply_signs(search, found);
    if (search->window.failed || (found->count && !(*log = malloc(sizeof **log))))
        return vs_fail_no_memory(error);
    if (*log) {
        vs_drop_echoes(found);
        **log = *found;
        *found = (vs_log){0};
    }
    return VS_OK;
}

void vs_log_free(vs_log *log)
{
    if (log)
        free(log->items);
    free(log);
}
