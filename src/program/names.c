#include <vramsim/program.h>

const char *vs_phase_name(vs_phase phase)
{
    static const char *const names[VS_PHASE_COUNT] = {
        "unknown", "setup", "forward", "backward", "optimizer", "evaluation", "generation", "other",
    };
    return phase < VS_PHASE_COUNT ? names[phase] : names[VS_PHASE_UNKNOWN];
}

static const struct {
    const char *name;
    const char *label;
} ROLES[VS_ROLE_COUNT] = {
    [VS_ROLE_PARAMETERS] = {"parameters", "Parameters"},
    [VS_ROLE_GRADIENTS] = {"gradients", "Gradients"},
    [VS_ROLE_OPTIMIZER] = {"optimizer", "Optimizer state"},
    [VS_ROLE_ACTIVATIONS] = {"activations", "Activations"},
    [VS_ROLE_CACHE] = {"kv_cache", "Key-value cache"},
    [VS_ROLE_INPUTS] = {"inputs", "Inputs"},
    [VS_ROLE_COMMUNICATION] = {"communication", "Communication buffers"},
    [VS_ROLE_TEMPORARIES] = {"temporaries", "Temporaries"},
    [VS_ROLE_WORKSPACES] = {"workspaces", "Library workspaces"},
    [VS_ROLE_EARLIER] = {"before_recording", "From before the recording"},
    [VS_ROLE_UNKNOWN] = {"unknown", "Unknown"},
};

const char *vs_role_name(vs_role role)
{
    return ROLES[role < VS_ROLE_COUNT ? role : VS_ROLE_UNKNOWN].name;
}

const char *vs_role_label(vs_role role)
{
    return ROLES[role < VS_ROLE_COUNT ? role : VS_ROLE_UNKNOWN].label;
}
