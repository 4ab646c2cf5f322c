/* Memory against the batch size or length: the values for scaling.html. */
#include "base/arith.h"
#include "report/answers/answers.h"
#include "report/page/axis.h"

enum {
    CANVAS_HEIGHT = 260, /* pixels */
    X_AXIS_HEIGHT = 48,
    MOST_SIZE_STEPS = 5,
    MOST_VALUE_STEPS = 8,
    MOST_LINES = 7, /* of policies; the eighth colour is that of the tensors */
    TENSOR_COLOUR = 8
};

typedef struct chart {
    vs_document *document;
    const vs_scaling *scaling;
    vs_axis across;
    vs_axis down;
    json_t *lines;
} chart;

static void put_place(const chart *drawing, json_t *item, const char *x, const char *y,
                      uint64_t value, uint64_t size)
{
    vs_put_real(drawing->document, item, x, vs_across(&drawing->across, value));
    vs_put_real(drawing->document, item, y, vs_down(&drawing->down, size, CANVAS_HEIGHT));
}

static void put_line(const chart *drawing, const char *name, size_t colour, const uint64_t *sizes)
{
    vs_document *document = drawing->document;
    const uint64_t *values = drawing->scaling->curve_values;
    json_t *line = vs_put_object(document, drawing->lines, NULL);
    vs_put_text(document, line, "name", name);
    vs_put_pieces(document, line, "name_pieces", name, ',');
    vs_put_format(document, line, "colour", "colour-%zu", colour);
    vs_put_format(document, line, "letter", "%c",
                  colour == TENSOR_COLOUR ? 'T' : (char)('A' + colour - 1));
    json_t *points = vs_put_list(document, line, "points");
    for (size_t i = 0; i < drawing->scaling->curve_length; i++) {
        if (!sizes[i])
            continue;
        json_t *point = vs_put_object(document, points, NULL);
        put_place(drawing, point, "x", "y", values[i], sizes[i]);
        vs_put_format(document, point, "tip", "At %s: %s", VS_COUNT(values[i]), VS_SIZE(sizes[i]));
        if (i > 0 && sizes[i - 1])
            put_place(drawing, vs_put_object(document, point, "from"), "from_x", "from_y",
                      values[i - 1], sizes[i - 1]);
    }
}

static void put_marks(const chart *drawing, json_t *item, uint64_t room)
{
    vs_document *document = drawing->document;
    const vs_scaling *scaling = drawing->scaling;
    double start = vs_across(&drawing->across, scaling->from[0]);
    vs_put_real(document, item, "recorded_x", start);
    vs_put_real(document, item, "recorded_width",
                vs_across(&drawing->across, scaling->from[scaling->from_count - 1]) - start);
    if (!room)
        return;
    json_t *ceiling = vs_put_object(document, item, "ceiling");
    put_place(drawing, ceiling, "x", "y", 0, room);
    vs_put_format(document, ceiling, "label", "%s %s",
                  room == scaling->limit ? "Limit" : "Capacity", VS_SIZE(room));
}

void vs_put_scaling_plot(vs_document *document, const vs_scaling *scaling)
{
    size_t count = vs_min(scaling->policy_count, MOST_LINES);
    uint64_t room = scaling->capacity && scaling->limit ? vs_min(scaling->capacity, scaling->limit)
                                                        : vs_max(scaling->capacity, scaling->limit);
    uint64_t highest = room;
    for (size_t i = 0; i < scaling->curve_length; i++) {
        highest = vs_max(highest, scaling->curve_tensors[i]);
        for (size_t policy = 0; policy < count; policy++)
            highest = vs_max(highest, scaling->policies[policy].curve[i]);
    }
    document->figure = json_object();
    json_t *item = vs_put_object(document, document->figure, "scaling");
    chart drawing = {document, scaling,
                     vs_axis_of("Batch or length", 1,
                                scaling->curve_values[scaling->curve_length - 1], MOST_VALUE_STEPS),
                     vs_size_axis(highest, MOST_SIZE_STEPS), vs_put_list(document, item, "lines")};
    for (size_t i = 0; i < count; i++)
        put_line(&drawing, scaling->policies[i].policy, i + 1, scaling->policies[i].curve);
    put_line(&drawing, "tensors alone", TENSOR_COLOUR, scaling->curve_tensors);
    put_marks(&drawing, item, room);
    vs_put_axis(document, item, "x_axis", &drawing.across, CANVAS_HEIGHT);
    vs_put_axis(document, item, "y_axis", &drawing.down, CANVAS_HEIGHT);
    vs_put_number(document, item, "bottom", CANVAS_HEIGHT);
    vs_put_number(document, item, "height", CANVAS_HEIGHT + X_AXIS_HEIGHT);
}
