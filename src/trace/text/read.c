/* Reads a text trace: takes each line to the reader of its statement. */
#include <inttypes.h>

#include "base/arith.h"
#include "base/number.h"
#include "base/text.h"
#include "trace/lines.h"
#include "trace/text.h"
#include "trace/text/parser.h"
#include "trace/text/repeat.h"

static const vs_statement *const statement_lists[] = {vs_event_statements,
                                                      vs_declaration_statements};

static const vs_statement *find_statement(const char *name)
{
    for (size_t list = 0; list < VS_COUNT_OF(statement_lists); list++) {
        for (const vs_statement *statement = statement_lists[list]; statement->name; statement++) {
            if (vs_equal(statement->name, name))
                return statement;
        }
    }
    return NULL;
}

static vs_status refuse_statement(vs_text_parser *parser, const char *name)
{
    vs_suggestion suggestion = {.typed = name};
    for (size_t list = 0; list < VS_COUNT_OF(statement_lists); list++) {
        for (const vs_statement *statement = statement_lists[list]; statement->name; statement++)
            vs_suggestion_offer(&suggestion, statement->name);
    }
    vs_suggestion_offer(&suggestion, "repeat");
    vs_suggestion_offer(&suggestion, "end");
    vs_error_set(parser->error, VS_BAD_INPUT, "'%.80s' is not a statement of the text format",
                 name);
    return vs_error_suggest(parser->error, &suggestion);
}

static vs_status read_statement(void *context, char *line)
{
    vs_text_parser *parser = context;
    const char *name;
    VS_TRY(vs_words_split(&parser->words, line));
    VS_TRY(vs_words_text(&parser->words, "the statement's first word", &name));
    const vs_statement *statement = find_statement(name);
    if (!statement)
        return refuse_statement(parser, name);
    if (statement->per_gpu && !parser->current)
        VS_TRY(vs_text_select_gpu(parser, 0));
    VS_TRY(statement->read(parser));
    return vs_words_finish(&parser->words);
}

static vs_status read_line(vs_text_parser *parser, vs_repeater *repeater, vs_lines *lines)
{
    if (!lines->terminated && parser->tolerant) {
        parser->lapses.cut_off = true;
        return VS_OK;
    }
    if (lines->text.count == 0)
        return VS_OK;
    repeater->number = lines->number;
    if (strlen(lines->text.items) != lines->text.count)
        return vs_text_fail(parser, "it holds a NUL byte, so the file is damaged or is not text");
    return vs_repeater_feed(repeater, lines->text.items, lines->number);
}

static vs_status read_lines(vs_text_parser *parser, vs_repeater *repeater, vs_lines *lines)
{
    for (bool found = true; found;) {
        VS_TRY(vs_lines_next(lines, &found));
        vs_status status =
            found ? read_line(parser, repeater, lines) : vs_repeater_finish(repeater);
        if (status != VS_OK) {
            vs_error_prefix(parser->error, "line %" PRIu64 ": ", repeater->number);
            return status;
        }
    }
    return VS_OK;
}

static vs_status note_lapses(vs_text_parser *parser)
{
    const vs_text_lapses *lapses = &parser->lapses;
    vs_trace *trace = parser->trace;
    if (lapses->cut_off)
        VS_TRY(vs_trace_add_note(trace, parser->error,
                                 "The last line is cut off and was left out; the recorded program "
                                 "may have been killed."));
    if (lapses->unknown_frees)
        VS_TRY(
            vs_trace_add_note(trace, parser->error,
                              "Frees of blocks that the trace never allocates were left out: %s.",
                              VS_COUNT(lapses->unknown_frees)));
    if (lapses->missed_frees)
        VS_TRY(vs_trace_add_note(trace, parser->error,
                                 "Blocks with no free were freed when their name or address came "
                                 "up again: %s.",
                                 VS_COUNT(lapses->missed_frees)));
    if (lapses->empty_requests)
        VS_TRY(vs_trace_add_note(trace, parser->error, "Requests for 0 bytes were left out: %s.",
                                 VS_COUNT(lapses->empty_requests)));
    if (lapses->unknown_frees || lapses->missed_frees)
        trace->flags |= VS_TRACE_LOSSY;
    return VS_OK;
}

static int compare_segments(const void *a, const void *b)
{
    return vs_compare(((const vs_segment_info *)a)->address, ((const vs_segment_info *)b)->address);
}

static void free_parser(vs_text_parser *parser)
{
    for (size_t number = 0; number < VS_GPU_LIMIT; number++) {
        vs_text_gpu *state = parser->gpus[number];
        if (!state)
            continue;
        vs_map_clear(&state->blocks_by_name);
        vs_map_clear(&state->blocks_by_address);
        vs_map_clear(&state->pending);
        vs_map_clear(&state->pools_by_name);
        free(state->open_pools.items);
        free(state);
    }
    vs_interner_clear(&parser->names);
    vs_map_clear(&parser->frames_by_name);
    vs_map_clear(&parser->stacks_by_name);
    free(parser->words.words.items);
    free(parser);
}

vs_status vs_text_read(vs_reader **reader, vs_trace *trace)
{
    vs_error *error = (*reader)->error;
    VS_TRY(vs_trace_set(trace, VS_PROPERTY_FORMAT, "text", error));
    vs_text_parser *parser = calloc(1, sizeof *parser);
    if (!parser)
        return vs_fail_no_memory(error);
    parser->trace = trace;
    parser->error = parser->words.error = error;

    vs_lines lines = {.reader = *reader};
    vs_repeater repeater = {.emit = read_statement, .context = parser, .error = error};
    vs_status status = read_lines(parser, &repeater, &lines);
    if (status == VS_OK)
        status = note_lapses(parser);
    vs_buffer_clear(&lines.text);
    vs_repeater_clear(&repeater);
    free_parser(parser);
    VS_EACH (gpu, &trace->gpus)
        VS_SORT(&(*gpu)->initial_segments, compare_segments);
    return status;
}

bool vs_text_recognizes(const uint8_t *head, size_t size)
{
    size_t at = 0;
    for (bool comment = false; at < size; at++) {
        comment = head[at] == '#' || (comment && head[at] != '\n' && head[at] != '\r');
        if (!comment && (head[at] == '\0' || !strchr(" \t\r\n", head[at])))
            break;
    }
    char word[16] = "";
    for (size_t length = 0; at < size && head[at] > ' ' && length + 1 < sizeof word; length++)
        word[length] = (char)head[at++];
    return find_statement(word) || vs_equal(word, "repeat");
}
