/* The one spelling of a set of settings: alphabetical, with the defaults left out. */
#include <inttypes.h>

#include "base/number.h"
#include "base/text.h"
#include "torch/settings.h"

static void write_mib(vs_buffer *out, const char *key, uint64_t size, uint64_t fallback)
{
    if (size != fallback)
        vs_buffer_printf(out, ",%s:%" PRIu64, key, size / VS_MIB);
}

static void write_real(vs_buffer *out, const char *key, double value, double fallback)
{
    if (value != fallback)
        vs_buffer_printf(out, ",%s:%s", key, vs_real_literal(value).text);
}

/* The first item of a list stands for the leading run of equal slots, and '>' for the trailing. */
static void write_divisions(vs_buffer *out, const uint64_t *divisions, vs_torch_traits traits)
{
    const size_t last = VS_TORCH_DIVISION_SLOTS - 1;
    size_t first_named = 0;
    while (first_named < last && divisions[first_named + 1] == divisions[0])
        first_named++;
    if (first_named == last) {
        if (divisions[0] != 0)
            vs_buffer_printf(out, ",roundup_power2_divisions:%" PRIu64, divisions[0]);
        return;
    }
    size_t last_named = last;
    while (divisions[last_named] == divisions[last])
        last_named--;
    last_named += divisions[last] != 0 && !(traits & VS_TORCH_SHARED_PARSER);

    vs_buffer_puts(out, ",roundup_power2_divisions:");
    for (size_t slot = first_named; slot <= last_named; slot++) {
        if (slot == first_named || slot == last_named || divisions[slot] != 0)
            vs_buffer_printf(out, "%c%u:%" PRIu64, slot == first_named ? '[' : ',', 1U << slot,
                             divisions[slot]);
    }
    if (divisions[last] != 0)
        vs_buffer_printf(out, ",>:%" PRIu64, divisions[last]);
    vs_buffer_putc(out, ']');
}

vs_status vs_torch_canonicalize(const char *version, const char *text, char *canonical,
                                size_t capacity, vs_error *error)
{
    vs_torch_settings settings;
    VS_TRY(vs_torch_parse_settings(version, text, &settings, error));

    vs_buffer out = {0};
    if (settings.expandable)
        vs_buffer_puts(&out, ",expandable_segments:True");
    write_real(&out, "expandable_segments_reserve", settings.reserve, 0);
    if (settings.reserve_is_gib)
        vs_buffer_putc(&out, 'G');
    write_real(&out, "garbage_collection_threshold", settings.collection_threshold, 0);
    if (settings.capture_reuse)
        vs_buffer_puts(&out, ",graph_capture_record_stream_reuse:True");
    write_mib(&out, "large_segment_size_mb", settings.large_segment,
              VS_TORCH_DEFAULT_LARGE_SEGMENT);
    write_mib(&out, "max_non_split_rounding_mb", settings.non_split_rounding,
              settings.large_segment);
    write_mib(&out, "max_split_size_mb", settings.max_split, VS_TORCH_UNLIMITED);
    write_real(&out, "per_process_memory_fraction", settings.fraction, 1);
    write_mib(&out, "roundup_bypass_threshold_mb", settings.roundup_bypass, VS_TORCH_UNLIMITED);
    write_divisions(&out, settings.divisions, vs_torch_traits_of(version));
    if (settings.throws_early)
        vs_buffer_puts(&out, ",throw_on_cudamalloc_oom:True");

    bool failed = out.failed;
    vs_copy_text(canonical, capacity, vs_buffer_text(&out) + (out.count > 0));
    vs_buffer_clear(&out);
    return failed ? vs_fail_no_memory(error) : VS_OK;
}
