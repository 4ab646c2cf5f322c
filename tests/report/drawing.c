/* The pieces that a page is made with: templates, axes and text. */
#include "report/page/axis.h"
#include "report/page/template.h"
#include "support/tap.h"

/* A `want` of NULL stands for a malformed template. */
static void expect_filled(const char *template, const char *json, const char *want)
{
    json_t *values = json_loads(json, 0, NULL);
    REQUIRE(values);
    vs_buffer out = {0};
    vs_template_fill(&out, template, values);
    if (EXPECT_EQUAL(out.failed, !want) && want)
        EXPECT_TEXT(vs_buffer_text(&out), want);
    vs_buffer_clear(&out);
    json_decref(values);
}

static void fills_values_and_sections(void)
{
    expect_filled("{{a}} {{b}} {{c}}{{missing}}", "{\"a\":\"x\",\"b\":-7,\"c\":0.25}", "x -7 0.25");
    expect_filled("{{#list}}[{{.}}]{{/list}}", "{\"list\":[1,2]}", "[1][2]");
    expect_filled("{{#list}}{{a}}{{b}};{{/list}}", "{\"a\":1,\"b\":2,\"list\":[{\"a\":3},{}]}",
                  "32;12;");
    expect_filled("{{^a}}a{{/a}}{{^b}}b{{/b}}{{^c}}c{{/c}}{{^d}}d{{/d}}",
                  "{\"a\":[],\"b\":\"\",\"c\":0}", "abd");
    expect_filled("a\n\n    b{{! why }}\n", "{}", "a\nb\n");
}

static void refuses_malformed_templates(void)
{
    expect_filled("{{#a}}never closed", "{}", NULL);
    expect_filled("{{/a}}", "{}", NULL);
    expect_filled("{{a", "{}", NULL);
    expect_filled("{{>no-such.html}}", "{}", NULL);
}

static void keeps_values_as_text(void)
{
    expect_filled("{{a}}", "{\"a\":\"<b x='1' y=\\\"2\\\">&\"}",
                  "&lt;b x=&#39;1&#39; y=&quot;2&quot;&gt;&amp;");
    expect_filled("{{a}}", "{\"a\":\"{{b}}\",\"b\":1}", "{{b}}");
    expect_filled("{{a}}", "{\"a\":\"\\u001b\\uffff\"}", "\\x1b\xef\xbf\xbd");
}

static void writes_short_decimals(void)
{
    expect_filled("{{#a}}{{.}} {{/a}}", "{\"a\":[2.0,0.05,1.23456,0.9996,-0.0001,-1.5]}",
                  "2 0.05 1.235 1 0 -1.5 ");
}

static void ends_an_axis_on_a_round_number(void)
{
    vs_axis axis = vs_size_axis(6118 * VS_MIB, 6);
    EXPECT_TEXT(axis.unit, "MiB");
    EXPECT_EQUAL(axis.step, 2000 * VS_MIB);
    EXPECT_EQUAL(axis.top, 8000 * VS_MIB);

    axis = vs_size_axis(5 * VS_KIB, 5);
    EXPECT_TEXT(axis.unit, "KiB");
    EXPECT_EQUAL(axis.top, 5 * VS_KIB);

    EXPECT_EQUAL(vs_size_axis(0, 5).top, 1);
    axis = vs_size_axis(UINT64_MAX, 5);
    EXPECT(axis.top >= axis.step && axis.top / axis.step <= 5);
}

static void shortens_text_between_characters(void)
{
    vs_document document;
    vs_document_init(&document, "unused");
    vs_put_shortened(&document, document.json, "long", "αβγδεζηθικ", 6);
    vs_put_shortened(&document, document.json, "short", "αβγδεζ", 6);
    EXPECT_TEXT(json_string_value(json_object_get(document.json, "long")), "αβ…θικ");
    EXPECT_TEXT(json_string_value(json_object_get(document.json, "short")), "αβγδεζ");
    vs_document_clear(&document);
}

int main(void)
{
    RUN(fills_values_and_sections);
    RUN(refuses_malformed_templates);
    RUN(keeps_values_as_text);
    RUN(writes_short_decimals);
    RUN(ends_an_axis_on_a_round_number);
    RUN(shortens_text_between_characters);
    return tap_finish();
}
