#include "trace/text/repeat.h"

#include <inttypes.h>

#include "base/arith.h"
#include "base/number.h"
#include "base/text.h"

#define bad_block(repeater, ...) vs_fail((repeater)->error, VS_BAD_INPUT, __VA_ARGS__)

static bool is_statement(const char *line, const char *word)
{
    size_t length = strlen(word);
    return strncmp(line, word, length) == 0 && strchr(" \t", line[length]);
}

static vs_status check_expansion(vs_repeater *repeater, uint64_t lines, uint64_t bytes)
{
    if (lines > VS_REPEAT_LINE_LIMIT)
        return bad_block(repeater, "the repeat blocks expand to more than the limit of %s lines",
                         VS_COUNT(VS_REPEAT_LINE_LIMIT));
    if (bytes > VS_REPEAT_LIMIT)
        return bad_block(repeater, "the repeat blocks expand to more than the limit of %s of text",
                         VS_SIZE(VS_REPEAT_LIMIT));
    return VS_OK;
}

/* Reads "NAME}", "NAME+3}" or "NAME-1}". Returns what follows, or NULL if it is none of these. */
static const char *scan_reference(const vs_repeater *repeater, const char *text, int64_t *value)
{
    for (size_t level = repeater->loop_count; level-- > 0;) {
        const vs_loop *loop = &repeater->loops[level];
        if (loop->variable[0] == '\0' || !vs_starts_with(text, loop->variable))
            continue;
        const char *rest = text + strlen(loop->variable);
        size_t digits = *rest == '+' || *rest == '-' ? strspn(rest + 1, "0123456789") : 0;
        const char *close = digits > 0 && digits < 18 ? rest + 1 + digits : rest;
        if (*close == '}') {
            *value = (int64_t)loop->index + strtoll(rest, NULL, 10);
            return close + 1;
        }
    }
    return NULL;
}

/* Leaves held line `index` in `expanded`, with the values of the variables put in. */
static vs_status expand(vs_repeater *repeater, size_t index)
{
    vs_buffer *out = &repeater->expanded;
    const char *text = repeater->held_text.items + repeater->held.items[index].offset;
    repeater->number = repeater->held.items[index].number;
    vs_buffer_rewind(out);
    for (const char *brace; (brace = strchr(text, '{'));) {
        int64_t value = 0;
        const char *rest = scan_reference(repeater, brace + 1, &value);
        vs_buffer_append(out, text, (size_t)(brace - text) + !rest);
        if (rest)
            vs_buffer_printf(out, "%" PRId64, value);
        text = rest ? rest : brace + 1;
    }
    vs_buffer_puts(out, text);
    if (out->failed)
        return vs_fail_no_memory(repeater->error);
    repeater->expanded_bytes += out->count + 1;
    return check_expansion(repeater, ++repeater->expanded_lines, repeater->expanded_bytes);
}

static vs_status parse_loop(vs_words *words, char *line, vs_loop *loop)
{
    VS_TRY(vs_words_split(words, line));
    vs_words_next(words);
    VS_TRY(vs_words_number(words, "the number of repeats", &loop->count));
    if (vs_words_accept(words, "as")) {
        const char *variable;
        VS_TRY(vs_words_text(words, "the name of the variable", &variable));
        if (!vs_copy_text(loop->variable, sizeof loop->variable, variable))
            return bad_block(words, "the name of the variable is too long");
    }
    return vs_words_finish(words);
}

/* `amount` for every round of the loops now open. Looking ahead refuses too large a count before
 * it has used any memory. */
static uint64_t in_all_rounds(const vs_repeater *repeater, uint64_t amount)
{
    for (size_t level = 0; level < repeater->loop_count; level++) {
        if (__builtin_mul_overflow(amount, repeater->loops[level].count, &amount))
            return UINT64_MAX;
    }
    return amount;
}

static vs_status run_lines(vs_repeater *repeater, size_t first, size_t end);

/* The `repeat` line, number `index` of those held, is in `expanded`. */
static vs_status run_block(vs_repeater *repeater, size_t index)
{
    vs_loop *loop = &repeater->loops[repeater->loop_count++];
    *loop = (vs_loop){0};
    vs_words words = {.error = repeater->error};
    vs_status status = parse_loop(&words, repeater->expanded.items, loop);
    free(words.words.items);
    VS_TRY(status);

    size_t end = repeater->held.items[index].end;
    size_t body_size = repeater->held.items[end].offset - repeater->held.items[index + 1].offset;
    VS_TRY(check_expansion(repeater, in_all_rounds(repeater, end - index - 1),
                           in_all_rounds(repeater, body_size)));
    for (; body_size > 0 && loop->index < loop->count; loop->index++)
        VS_TRY(run_lines(repeater, index + 1, end));
    repeater->loop_count--;
    return VS_OK;
}

static vs_status run_lines(vs_repeater *repeater, size_t first, size_t end)
{
    for (size_t index = first; index < end; index++) {
        VS_TRY(expand(repeater, index));
        if (repeater->held.items[index].end == 0) {
            VS_TRY(repeater->emit(repeater->context, repeater->expanded.items));
        } else {
            VS_TRY(run_block(repeater, index));
            index = repeater->held.items[index].end;
        }
    }
    return VS_OK;
}

static vs_status hold(vs_repeater *repeater, const char *line)
{
    vs_held_line held = {.offset = repeater->held_text.count, .number = repeater->number};
    VS_TRY(check_expansion(repeater, repeater->held.count, held.offset));
    vs_buffer_append(&repeater->held_text, line, strlen(line) + 1);
    if (repeater->held_text.failed || !VS_PUSH(&repeater->held, held))
        return vs_fail_no_memory(repeater->error);
    return VS_OK;
}

static vs_status open_block(vs_repeater *repeater, const char *line)
{
    if (repeater->open_count == VS_REPEAT_DEPTH_LIMIT)
        return bad_block(repeater, "repeat blocks nest deeper than the limit of %d",
                         VS_REPEAT_DEPTH_LIMIT);
    repeater->open[repeater->open_count++] = repeater->held.count;
    return hold(repeater, line);
}

static vs_status close_block(vs_repeater *repeater, const char *line)
{
    if (repeater->open_count == 0)
        return bad_block(repeater, "this 'end' closes no 'repeat'");
    repeater->held.items[repeater->open[--repeater->open_count]].end = repeater->held.count;
    VS_TRY(hold(repeater, line));
    if (repeater->open_count > 0)
        return VS_OK;
    VS_TRY(run_lines(repeater, 0, repeater->held.count));
    repeater->held.count = 0;
    vs_buffer_rewind(&repeater->held_text);
    return VS_OK;
}

vs_status vs_repeater_feed(vs_repeater *repeater, char *line, uint64_t number)
{
    repeater->number = number;
    line += strspn(line, " \t");
    if (*line == '\0' || *line == '#')
        return VS_OK;
    if (is_statement(line, "repeat"))
        return open_block(repeater, line);
    if (is_statement(line, "end"))
        return close_block(repeater, line);
    return repeater->open_count ? hold(repeater, line) : repeater->emit(repeater->context, line);
}

vs_status vs_repeater_finish(vs_repeater *repeater)
{
    if (repeater->open_count == 0)
        return VS_OK;
    repeater->number = repeater->held.items[repeater->open[repeater->open_count - 1]].number;
    return bad_block(repeater, "this 'repeat' has no 'end'");
}

void vs_repeater_clear(vs_repeater *repeater)
{
    vs_buffer_clear(&repeater->held_text);
    vs_buffer_clear(&repeater->expanded);
    free(repeater->held.items);
}
