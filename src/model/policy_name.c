#include "model/policy_name.h"

#include "base/arith.h"
#include "base/text.h"

vs_policy_name vs_policy_name_parse(const char *policy)
{
    vs_policy_name parts = {.settings = vs_policy_settings(policy)};
    size_t name = vs_policy_name_length(policy);
    vs_copy_text(parts.name, vs_min(sizeof parts.name, name + 1), policy);
    if (policy[name] == '@')
        vs_copy_text(parts.version,
                     vs_min(sizeof parts.version, vs_policy_release_length(policy) - name),
                     policy + name + 1);
    return parts;
}

bool vs_policy_is_recorded(const char *policy)
{
    return !policy || vs_equal(policy, VS_RECORDED);
}

size_t vs_policy_name_length(const char *policy)
{
    return strcspn(policy, "@,");
}

size_t vs_policy_release_length(const char *policy)
{
    return strcspn(policy, ",");
}

const char *vs_policy_settings(const char *policy)
{
    return policy + vs_policy_release_length(policy);
}
