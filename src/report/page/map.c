/* The map of segments and blocks. Segments are set to one scale in rows, like words in a paragraph,
 * grouped by what can be said of them. Lengths across are percent of a row. */
#include <math.h>

#include "base/arith.h"
#include "report/page/axis.h"
#include "report/page/sections.h"

#define SEGMENT_GAP 0.4
#define NARROW_GAP 0.2
#define NARROWEST_SEGMENT 0.35
#define NARROWEST_BLOCK 0.2   /* neighbours below this are drawn as one */
#define NARROWEST_PINNED 1.5  /* a segment below this has no room for pins */
#define NARROWEST_LABELLED 8. /* a block from this up shows its size */
#define FULL_ROW 100.
#define SLACK 0.001 /* against rounding at the end of a row */

enum {
    USUAL_ROWS = 9,
    MOST_SCALE_STEPS = 8,
    MOST_BLOCKS_IN_A_ROW = 48, /* a segment with more may wrap, so that they stay visible */
    MOST_SEGMENTS = 400,       /* of a group, and of its narrowest ones; the rest are lumped */
    MOST_NARROW_SEGMENTS = 90,
    NOTABLE_SHARE = 50, /* pinned segments are a warning from one part in this many */
    PINNED_RATIO = 3,   /* of stranded bytes to bytes in use */

    SCALE_HEIGHT = 12, /* these are pixels */
    CAPTION_HEIGHT = 48,
    ROW_HEIGHT = 31,
    PIN_HEIGHT = 7
};

typedef enum group_kind {
    PINNED,
    IN_USE,
    EMPTY,
    GROUP_COUNT
} group_kind;

typedef struct map {
    vs_document *document;
    const vs_explanation *explanation;
    vs_axis scale;
    json_t *captions;
    json_t *segments;
    double x; /* where the next segment goes */
    double y;
    double row_height;
    bool has_pins;
} map;

/* A segment that is being drawn. */
typedef struct strip {
    json_t *blocks;
    json_t *pins; /* NULL if it shows none */
    double x;
    double y;
    double width; /* over all its rows */
    uint64_t size;
} strip;

/* Neighbouring blocks that are drawn as one. */
typedef struct piece {
    uint64_t offset;
    uint64_t size;
    uint64_t in_use;
    size_t count;
    const vs_map_block *largest[2]; /* of the free ones, and of those in use */
} piece;

static group_kind group_of(const vs_map_segment *segment)
{
    if (segment->in_use == 0)
        return EMPTY;
    return segment->pinned / PINNED_RATIO >= segment->in_use ? PINNED : IN_USE;
}

static int compare_segments(const void *a, const void *b)
{
    const vs_map_segment *first = a;
    const vs_map_segment *second = b;
    int order = vs_compare(group_of(first), group_of(second));
    order = order ? order : vs_compare(second->info.size, first->info.size);
    order = order ? order : vs_compare(second->pinned, first->pinned);
    return order ? order : vs_compare(first->first_block, second->first_block);
}

static vs_axis choose_scale(const vs_explanation *explanation)
{
    uint64_t row = explanation->reserved / USUAL_ROWS;
    for (size_t i = 0; i < explanation->segment_count; i++) {
        if (explanation->segments[i].block_count <= MOST_BLOCKS_IN_A_ROW)
            row = vs_max(row, explanation->segments[i].info.size);
    }
    if (explanation->diagnosis != VS_DIAGNOSIS_OK &&
        explanation->failure.size / 2 <= explanation->reserved)
        row = vs_max(row, explanation->failure.size);
    vs_axis scale = vs_size_axis(row, MOST_SCALE_STEPS);
    scale.top = vs_max(row, scale.step);
    return scale;
}

/* Blocks */

/* Adds a rectangle like `model` for each row that the stretch from `start` to `end` crosses. */
static void put_stretch(const map *drawing, const strip *segment, json_t *list, json_t *model,
                        double start, double end)
{
    vs_document *document = drawing->document;
    bool has_label = false;
    do {
        unsigned row = (unsigned)((start + SLACK) / FULL_ROW);
        double width = fmin(end, (row + 1) * FULL_ROW) - start;
        json_t *item = vs_put(document, list, NULL, json_deep_copy(model));
        vs_put_real(document, item, "x", fmax(segment->x + start - row * FULL_ROW, 0));
        vs_put_real(document, item, "y", segment->y + row * drawing->row_height);
        vs_put_real(document, item, "width", fmax(width, SLACK));
        vs_put_flag(document, item, "labelled", !has_label && width >= NARROWEST_LABELLED);
        has_label |= width >= NARROWEST_LABELLED;
        start += width;
    } while (end - start > SLACK);
}

static const char *state_text(const vs_map_block *block)
{
    switch (block->share) {
    case VS_SHARE_PENDING:
        return "freed, waiting for another stream";
    case VS_SHARE_PINNED:
        return "free, but stranded by its neighbours";
    case VS_SHARE_CACHE:
        return "free; empty_cache would return it";
    case VS_SHARE_OTHER_STREAMS:
        return "free, cached for another stream";
    case VS_SHARE_PRIVATE_POOLS:
        return "free, in a private pool";
    default:
        return "live";
    }
}

/* The block that stands for the piece. */
static const vs_map_block *face_of(const piece *blocks)
{
    return blocks->largest[blocks->in_use >= blocks->size - blocks->in_use];
}

static void describe_piece(vs_document *document, json_t *item, const piece *blocks)
{
    const vs_map_block *face = face_of(blocks);
    const vs_map_block *used = blocks->largest[true];
    vs_put_text(document, item, "kind",
                vs_share_name(face->state == VS_BLOCK_LIVE ? VS_SHARE_LIVE : face->share));
    vs_put_text(document, item, "size", VS_SIZE(blocks->size));
    if (blocks->count > 1)
        vs_put_format(document, item, "tip", "%s small blocks, %s in all, with %s in use%s",
                      VS_COUNT(blocks->count), VS_SIZE(blocks->size), VS_SIZE(blocks->in_use),
                      used ? "; the largest is from" : "");
    else if (used && !vs_equal(VS_SIZE(used->requested), VS_SIZE(used->size)))
        vs_put_format(document, item, "tip", "%s %s (%s requested)", VS_SIZE(used->size),
                      state_text(used), VS_SIZE(used->requested));
    else
        vs_put_format(document, item, "tip", "%s %s", VS_SIZE(face->size), state_text(face));
    if (used && used->holder != VS_NO_HOLDER)
        vs_put_number(document, item, "site", used->holder);
}

static double length_of(const strip *segment, uint64_t bytes)
{
    return segment->width * (double)bytes / (double)segment->size;
}

static void put_piece(const map *drawing, const strip *segment, const piece *blocks)
{
    json_t *model = json_object();
    describe_piece(drawing->document, model, blocks);
    double start = length_of(segment, blocks->offset);
    double end = length_of(segment, blocks->offset + blocks->size);
    put_stretch(drawing, segment, segment->blocks, model, start, end);
    if (segment->pins && blocks->in_use)
        put_stretch(drawing, segment, segment->pins, model, (start + end) / 2, (start + end) / 2);
    json_decref(model);
}

static void add_to_piece(piece *blocks, const vs_map_block *block)
{
    bool used = block->state != VS_BLOCK_FREE;
    blocks->count++;
    blocks->size += block->size;
    blocks->in_use += used ? block->size : 0;
    if (!blocks->largest[used] || block->size > blocks->largest[used]->size)
        blocks->largest[used] = block;
}

static void put_blocks(const map *drawing, const strip *segment, const vs_map_block *blocks,
                       size_t count)
{
    piece gathered = {0};
    for (size_t i = 0; i < count; i++) {
        add_to_piece(&gathered, &blocks[i]);
        if (i + 1 < count && length_of(segment, gathered.size) < NARROWEST_BLOCK &&
            length_of(segment, blocks[i + 1].size) < NARROWEST_BLOCK)
            continue;
        put_piece(drawing, segment, &gathered);
        gathered = (piece){.offset = gathered.offset + gathered.size};
    }
}

/* Segments */

static void end_row(map *drawing)
{
    drawing->y += drawing->x > 0 ? drawing->row_height : 0;
    drawing->x = 0;
}

/* Starts a group of rows, and returns its caption. */
static json_t *put_caption(map *drawing, const char *title, double row_height)
{
    end_row(drawing);
    json_t *caption = vs_put_object(drawing->document, drawing->captions, NULL);
    vs_put_text(drawing->document, caption, "title", title);
    vs_put_real(drawing->document, caption, "y", drawing->y);
    drawing->y += CAPTION_HEIGHT + row_height - ROW_HEIGHT;
    drawing->row_height = row_height;
    return caption;
}

/* Takes the room for `size` bytes, and starts `item`, the segment that is drawn there. */
static strip place_strip(map *drawing, json_t *item, uint64_t size, bool pinned)
{
    vs_document *document = drawing->document;
    double width = fmax(vs_across(&drawing->scale, size), NARROWEST_SEGMENT);
    if (drawing->x + width > FULL_ROW + SLACK)
        end_row(drawing);
    strip segment = {vs_put_list(document, item, "blocks"),
                     NULL,
                     drawing->x,
                     drawing->y,
                     width,
                     vs_max(size, 1)};
    if (pinned && width >= NARROWEST_PINNED)
        segment.pins = vs_put_list(document, item, "pins");
    drawing->has_pins |= segment.pins != NULL;
    vs_put_flag(document, item, "pinned", pinned);

    json_t *model = json_object();
    put_stretch(drawing, &segment, vs_put_list(document, item, "spans"), model, 0, width);
    json_decref(model);
    unsigned wraps = (unsigned)((width - SLACK) / FULL_ROW);
    drawing->y += wraps * drawing->row_height;
    drawing->x += width - wraps * FULL_ROW + (width < NARROWEST_PINNED ? NARROW_GAP : SEGMENT_GAP);
    return segment;
}

static void put_segment(map *drawing, const vs_map_segment *segment)
{
    const vs_segment_info *info = &segment->info;
    json_t *item = vs_put_object(drawing->document, drawing->segments, NULL);
    vs_buffer about = {0};
    vs_buffer_printf(&about, "In %s segment of %s, with %s in use",
                     info->flags & VS_SEGMENT_EXPANDABLE ? "an expandable" : "a",
                     VS_SIZE(info->size), segment->in_use ? VS_SIZE(segment->in_use) : "nothing");
    if (info->stream)
        vs_buffer_printf(&about, ", on stream %u", (unsigned)info->stream);
    if (info->pool)
        vs_buffer_printf(&about, ", in private pool %u", (unsigned)info->pool);
    vs_put_buffer(drawing->document, item, "about", &about);

    strip place = place_strip(drawing, item, info->size, group_of(segment) == PINNED);
    put_blocks(drawing, &place, drawing->explanation->blocks + segment->first_block,
               segment->block_count);
}

/* Draws many segments as one, with a stretch for each share of their bytes. */
static void put_lump(map *drawing, const vs_map_segment *segments, size_t count)
{
    uint64_t sizes[VS_SHARE_COUNT] = {0};
    uint64_t total = 0;
    for (const vs_map_segment *segment = segments; segment < segments + count; segment++) {
        const vs_map_block *blocks = drawing->explanation->blocks + segment->first_block;
        for (size_t i = 0; i < segment->block_count; i++)
            sizes[blocks[i].state == VS_BLOCK_LIVE ? VS_SHARE_LIVE : blocks[i].share] +=
                blocks[i].size;
        total += segment->info.size;
    }
    if (vs_across(&drawing->scale, total) >= NARROWEST_LABELLED)
        vs_put_format(drawing->document, put_caption(drawing, "The rest", ROW_HEIGHT), "text",
                      "%s segments of up to %s, drawn as one", VS_COUNT(count),
                      VS_SIZE(segments->info.size));
    json_t *item = vs_put_object(drawing->document, drawing->segments, NULL);
    vs_put_format(drawing->document, item, "about", "In %s more segments of up to %s, drawn as one",
                  VS_COUNT(count), VS_SIZE(segments->info.size));
    strip place = place_strip(drawing, item, total, false);
    uint64_t offset = 0;
    for (vs_share share = 0; share < VS_SHARE_COUNT; offset += sizes[share++]) {
        vs_map_block block = {.size = sizes[share], .share = share};
        if (block.size)
            put_piece(drawing, &place, &(piece){offset, block.size, 0, 1, {&block}});
    }
}

/* Groups */

static void put_group_caption(map *drawing, const vs_map_segment *segments, size_t count)
{
    static const char *const titles[] = {"Kept by small blocks", "In use", "Empty"};
    group_kind kind = group_of(segments);
    uint64_t size = 0;
    uint64_t in_use = 0;
    for (size_t i = 0; i < count; i++) {
        size += segments[i].info.size;
        in_use += segments[i].in_use;
    }
    json_t *caption =
        put_caption(drawing, titles[kind], ROW_HEIGHT + (kind == PINNED ? PIN_HEIGHT : 0));
    vs_buffer text = {0};
    vs_buffer_printf(&text, "%s in %s segment%s", VS_SIZE(size), VS_COUNT(count), vs_plural(count));
    if (kind != EMPTY)
        vs_buffer_printf(&text, kind == PINNED ? ", held by %s" : ", %s of it used",
                         VS_SIZE(in_use));
    vs_put_buffer(drawing->document, caption, "text", &text);
    vs_put_flag(drawing->document, caption, "alarming",
                kind == PINNED && size > drawing->explanation->reserved / NOTABLE_SHARE);
}

static void put_group(map *drawing, const vs_map_segment *segments, size_t count)
{
    put_group_caption(drawing, segments, count);
    size_t narrow = 0;
    for (size_t i = 0; i < count; i++) {
        narrow += vs_across(&drawing->scale, segments[i].info.size) < NARROWEST_SEGMENT;
        if (i + 1 < count && (i == MOST_SEGMENTS || narrow > MOST_NARROW_SEGMENTS)) {
            put_lump(drawing, segments + i, count - i);
            return;
        }
        put_segment(drawing, &segments[i]);
    }
}

static void put_request(map *drawing, json_t *item)
{
    vs_document *document = drawing->document;
    const vs_failure *failure = &drawing->explanation->failure;
    double width = vs_across(&drawing->scale, failure->size);
    json_t *caption = put_caption(drawing, "The request that failed", ROW_HEIGHT);
    vs_put_flag(document, caption, "alarming", true);
    if (width > FULL_ROW)
        vs_put_format(document, caption, "text", "%s, longer than a row", VS_SIZE(failure->size));
    else
        vs_put_format(document, caption, "text", "%s; the largest hole is %s",
                      VS_SIZE(failure->size), VS_SIZE(failure->largest_hole));
    json_t *request = vs_put_object(document, item, "request");
    vs_put_real(document, request, "y", drawing->y);
    vs_put_real(document, request, "width", fmin(fmax(width, NARROWEST_SEGMENT), FULL_ROW));
    vs_put_text(document, request, "size", VS_SIZE(failure->size));
    vs_put_number(document, request, "site", drawing->explanation->holder_count);
    drawing->y += ROW_HEIGHT;
}

/* Blocks refer to these by position; the failed request's site is the last. */
static void put_site_names(vs_document *document, json_t *item, const vs_explanation *explanation)
{
    json_t *names = vs_put_list(document, item, "site_names");
    for (size_t i = 0; i < explanation->holder_count; i++)
        vs_put_place(document, vs_put_object(document, names, NULL), &explanation->holders[i].site);
    if (explanation->diagnosis != VS_DIAGNOSIS_OK && explanation->failure.site.place.file)
        vs_put_place(document, vs_put_object(document, names, NULL), &explanation->failure.site);
}

void vs_put_map(vs_document *document, json_t *parent, const vs_explanation *explanation)
{
    size_t count = explanation->segment_count;
    vs_map_segment *sorted = vs_zeroed(count, sizeof *sorted);
    document->failed |= !sorted;
    if (!sorted)
        return;
    for (size_t i = 0; i < count; i++)
        sorted[i] = explanation->segments[i];
    vs_sort(sorted, count, sizeof *sorted, compare_segments);

    json_t *item = vs_put_object(document, parent, "map");
    map drawing = {document, explanation, choose_scale(explanation), .y = SCALE_HEIGHT};
    drawing.captions = vs_put_list(document, item, "captions");
    drawing.segments = vs_put_list(document, item, "segments");
    if (explanation->diagnosis != VS_DIAGNOSIS_OK)
        put_request(&drawing, item);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && group_of(&sorted[end]) == group_of(&sorted[first]))
            end++;
        put_group(&drawing, sorted + first, end - first);
    }
    end_row(&drawing);
    vs_put_axis(document, item, "scale", &drawing.scale, 0);
    vs_put_flag(document, item, "has_pins", drawing.has_pins);
    vs_put_real(document, item, "height", drawing.y);
    put_site_names(document, item, explanation);
    free(sorted);
}
