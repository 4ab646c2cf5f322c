/* PYTORCH_CUDA_ALLOC_CONF, read as the chosen release reads it. */
#ifndef VS_TORCH_SETTINGS_H
#define VS_TORCH_SETTINGS_H

#include "torch/traits.h"

#define VS_TORCH_DIVISION_SLOTS 16
#define VS_TORCH_UNLIMITED UINT64_MAX
#define VS_TORCH_DEFAULT_LARGE_SEGMENT (20 * VS_MIB)

typedef struct vs_torch_settings {
    uint64_t large_segment;
    uint64_t max_split;
    uint64_t non_split_rounding;
    uint64_t roundup_bypass;
    /* Slot i governs sizes from 2^i MiB; the first also all below, the last all above. */
    uint64_t divisions[VS_TORCH_DIVISION_SLOTS];
    double collection_threshold; /* 0 is off */
    double fraction;             /* 1 is no limit */
    double reserve;              /* for an expandable segment, as a share of the card; 0 is unset */
    bool reserve_is_gib;
    bool throws_early;
    bool expandable;
    bool capture_reuse;
} vs_torch_settings;

/* For the help text. */
extern const vs_option vs_torch_options[];

vs_status vs_torch_parse_settings(const char *version, const char *text,
                                  vs_torch_settings *settings, vs_error *error);

/* Implements vs_policy.canonicalize. */
vs_status vs_torch_canonicalize(const char *version, const char *text, char *canonical,
                                size_t capacity, vs_error *error);

#endif
