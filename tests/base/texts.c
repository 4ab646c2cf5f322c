/* Sizes, versions, suggestions, UTF-8 and hashes. */
#include <stdlib.h>

#include "base/arith.h"
#include "base/home.h"
#include "base/number.h"
#include "base/sha256.h"
#include "base/text.h"
#include "support/tap.h"

/* UINT64_MAX if it is refused. */
static uint64_t size_of(const char *text)
{
    uint64_t size;
    vs_error error;
    return vs_parse_size(text, &size, &error) == VS_OK ? size : UINT64_MAX;
}

static void sizes_take_binary_and_decimal_units(void)
{
    EXPECT_EQUAL(size_of("4096"), 4096);
    EXPECT_EQUAL(size_of("512MiB"), 536870912);
    EXPECT_EQUAL(size_of("1.5 GiB"), 1610612736);
    EXPECT_EQUAL(size_of("16GB"), 16000000000);
    EXPECT_EQUAL(size_of("2g"), 2147483648);
    EXPECT_EQUAL(size_of("9007199254740993"), 9007199254740993);
}

static void other_texts_are_not_sizes(void)
{
    static const char *const texts[] = {
        "", "MiB", "-1", "12 apples", "1GiB2", "nan", "inf", "18446744073709551616", "2000000TiB"};
    for (size_t i = 0; i < VS_COUNT_OF(texts); i++)
        EXPECT_EQUAL(size_of(texts[i]), UINT64_MAX);
}

static void a_size_literal_reads_back(void)
{
    uint64_t seed = 1;
    for (int i = 0; i < 2000; i++) {
        uint64_t size = random_below(&seed, 1 << 19) << random_below(&seed, 41);
        REQUIRE(size_of(vs_size_literal(size).text) == size);
    }
    EXPECT_TEXT(vs_size_literal(20 * VS_MIB).text, "20MiB");
}

static void figures_are_written_for_people(void)
{
    EXPECT_TEXT(VS_SIZE(512), "512 B");
    EXPECT_TEXT(VS_SIZE(3584), "3.5 KiB");
    EXPECT_TEXT(VS_SIZE(6118 * VS_MIB), "6,118 MiB");
    EXPECT_TEXT(VS_COUNT(UINT64_MAX), "18,446,744,073,709,551,615");
    EXPECT_TEXT(vs_size_change_text(-20 * (int64_t)VS_MIB).text, "-20 MiB");
    EXPECT_TEXT(vs_percent_change_text(200, 211).text, "+5.5%");
    EXPECT_TEXT(vs_percent_change_text(0, 1).text, "new");
}

static void versions_compare_by_number(void)
{
    EXPECT(vs_compare_versions("2.9", "2.11") < 0);
    EXPECT(vs_compare_versions("2.0", "1.13") > 0);
    EXPECT(vs_compare_versions("2.11.0+cu130", "2.11") == 0);
}

static const char *nearest_to(const char *typed)
{
    vs_suggestion nearest = {.typed = typed};
    vs_suggestion_offer(&nearest, "report");
    vs_suggestion_offer(&nearest, "replay");
    return nearest.best ? nearest.best : "";
}

static void only_a_near_name_is_suggested(void)
{
    EXPECT_TEXT(nearest_to("relpay"), "replay");
    EXPECT_TEXT(nearest_to("reprot"), "report");
    EXPECT_TEXT(nearest_to("banana"), "");
}

static void invalid_utf8_is_replaced(void)
{
    uint32_t character;
    EXPECT_EQUAL(vs_utf8_decode("\xc0\x80", 2, &character), 0);     /* overlong */
    EXPECT_EQUAL(vs_utf8_decode("\xed\xa0\x80", 3, &character), 0); /* a surrogate */
    EXPECT_EQUAL(vs_utf8_decode("\xe2\x82\xac", 2, &character), 0); /* cut off */
    char *text = vs_valid_utf8("\xe2\x82\xac\xff.");
    EXPECT_TEXT(text, "\xe2\x82\xac\xef\xbf\xbd.");
    free(text);
}

static void expect_hash(const char *piece, size_t repeats, const char *expected)
{
    vs_sha256 hash;
    char text[VS_HASH_TEXT];
    vs_sha256_start(&hash);
    for (size_t i = 0; i < repeats; i++)
        vs_sha256_add(&hash, piece, strlen(piece));
    vs_sha256_finish(&hash, text);
    EXPECT_TEXT(text, expected);
}

/* NIST's examples. */
static void sha256_gives_the_published_values(void)
{
    expect_hash("", 1, "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855");
    expect_hash("abc", 1, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    expect_hash("abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq", 1,
                "248d6a61d20638b8e5c026930c3e6039a33ce45964ff2167f6ecedd419db06c1");
    expect_hash("aaaaaaaaaa", 100000,
                "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0");
}

static void home_folders_are_shortened(void)
{
    static const char *const cases[][2] = {
        {"/home/ann/job/train.py", "~/job/train.py"},
        {"/home/ann", "~"},
        {"/root/.venv/x.py", "~/.venv/x.py"},
        {"/Users/ann/x.py", "~/x.py"},
        {"C:\\Users\\Ann Lee\\x.py", "~\\x.py"},
        {"'c:\\\\Users\\\\ann\\\\x.py'", "'~\\\\x.py'"},
        {"/mnt/c/Users/Ann Lee/x.py", "~/x.py"},
        {"/nfs/home2/ann/x.py", "~/x.py"},
        {"/global/homes/a/ann/x.py", "~/x.py"},
        {"/home/users/ann/x.py", "~/x.py"},
        {"/scratch/ann/x.py", "~/x.py"},
        {"file:///home/ann/x.py", "file://~/x.py"},
        {"/Users/ann and /home/bo/b,dir:/home/cy: gone", "~ and ~/b,dir:~: gone"},
        {"/scratch/anna/x.py /rootfs/x /homework/a/b", NULL},
        {"/app/users/views.py home/ann/x.py /home/", NULL},
        {"https://example.org/home/page/x", NULL},
    };
    for (size_t i = 0; i < VS_COUNT_OF(cases); i++) {
        char text[80];
        REQUIRE(vs_copy_text(text, sizeof text, cases[i][0]));
        vs_shorten_homes(text, "/scratch/ann/");
        EXPECT_TEXT(text, cases[i][cases[i][1] != NULL]);
    }
}

int main(void)
{
    RUN(sizes_take_binary_and_decimal_units);
    RUN(other_texts_are_not_sizes);
    RUN(a_size_literal_reads_back);
    RUN(figures_are_written_for_people);
    RUN(versions_compare_by_number);
    RUN(only_a_near_name_is_suggested);
    RUN(invalid_utf8_is_replaced);
    RUN(home_folders_are_shortened);
    RUN(sha256_gives_the_published_values);
    return tap_finish();
}
