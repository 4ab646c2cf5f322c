#include "program/frames.h"

#include "base/arith.h"
#include "base/text.h"

#define UNREAD UINT32_MAX

typedef struct sign {
    const char *text;
    uint32_t flag;
} sign;

/* Whole names of functions. */
static const sign FUNCTIONS[] = {
    {"_call_impl", VS_FRAME_FORWARD},
    {"forward", VS_FRAME_FORWARD},
    {"compile_wrapper", VS_FRAME_FORWARD},
    {"backward", VS_FRAME_BACKWARD},
    {"_engine_run_backward", VS_FRAME_BACKWARD},
    {"_make_grads", VS_FRAME_BACKWARD},
    {"closure", VS_FRAME_CLOSURE},
    {"training_step", VS_FRAME_CLOSURE},
    {"generate", VS_FRAME_GENERATION},
    {"_init_group", VS_FRAME_MAKES_STATE},
    {"init_state", VS_FRAME_MAKES_STATE},
    {"__init__", VS_FRAME_MAKES_MODEL},
    {"_apply", VS_FRAME_MAKES_MODEL},
    {"__deepcopy__", VS_FRAME_MAKES_MODEL},
    {"flatten_parameters", VS_FRAME_MAKES_MODEL},
    {"from_pretrained", VS_FRAME_MAKES_MODEL},
    {"fully_shard", VS_FRAME_MAKES_MODEL},
    {"load_model", VS_FRAME_MAKES_MODEL},
    {"load_weights", VS_FRAME_MAKES_MODEL},
    {"set_module_tensor_to_device", VS_FRAME_MAKES_MODEL},
    {"load", VS_FRAME_LOADS},
    {"load_file", VS_FRAME_LOADS},
    {"load_state_dict", VS_FRAME_LOADS},
    {"capture_begin", VS_FRAME_CAPTURES},
    {"benchmark_all_configs", VS_FRAME_AUTOTUNES},
    {"rebuild_cuda_tensor", VS_FRAME_IPC},
    {"foreach_all_gather", VS_FRAME_GATHERS},
    {"foreach_all_gather_copy_out", VS_FRAME_GATHERS},
    {"_alloc_padded_unsharded_flat_param", VS_FRAME_GATHERS},
};

/* Parts of names. The first is what the importer calls the frames of anomaly mode. */
static const sign FUNCTION_PARTS[] = {
    {"backward of ", VS_FRAME_BACKWARD},
    {"torch::autograd::Engine::", VS_FRAME_BACKWARD},
    {"kv_cache", VS_FRAME_KV_CACHE},
    {"getCurrentCUDABlasHandle", VS_FRAME_CUBLAS_WORKSPACE},
    {"getCUDABlasLtWorkspace", VS_FRAME_CUBLAS_WORKSPACE},
    {"at::native::run_conv_plan", VS_FRAME_CUDNN_WORKSPACE},
    {"at::native::allocate_workspace", VS_FRAME_CUDNN_WORKSPACE},
};

static const sign FILE_NAMES[] = {
    {"cache_utils.py", VS_FRAME_KV_CACHE},
    {"cache_engine.py", VS_FRAME_KV_CACHE},
    {"clip_grad.py", VS_FRAME_OPTIMIZER},
    {"cudagraph_trees.py", VS_FRAME_GRAPH_TREES},
};

static bool is_separator(char byte)
{
    return byte == '/' || byte == '\\';
}

/* What follows the folder `name` in a path, wherever it is; or NULL. */
static const char *after_folder(const char *path, const char *name)
{
    for (const char *found = strstr(path, name); found; found = strstr(found + 1, name)) {
        if ((found == path || is_separator(found[-1])) && is_separator(found[strlen(name)]))
            return found + strlen(name) + 1;
    }
    return NULL;
}

/* A folder called torch is also a common name for an environment or a project, so what lies in it
 * must look like the package. */
static bool is_in_torch_package(const char *path)
{
    static const char *const parts[] = {
        "_",           "amp",           "ao",     "autograd", "backends",  "cuda",
        "distributed", "distributions", "export", "func",     "fx",        "jit",
        "library",     "nested",        "nn",     "optim",    "overrides", "profiler",
        "random",      "serialization", "sparse", "storage",  "tensor",    "utils"};
    for (const char *rest = after_folder(path, "torch"); rest; rest = after_folder(rest, "torch")) {
        size_t prefix = (size_t)(rest - path) - strlen("torch/");
        if (prefix == 0 || (prefix > strlen("-packages") &&
                            vs_starts_with(path + prefix - strlen("-packages/"), "-packages")))
            return true;
        for (size_t i = 0; i < VS_COUNT_OF(parts); i++) {
            if (vs_starts_with(rest, parts[i]))
                return true;
        }
    }
    return false;
}

static bool is_plumbing(const char *path)
{
    return is_in_torch_package(path) || strstr(path, "torchinductor_") ||
           vs_starts_with(path, "<frozen") || vs_starts_with(path, "<eval_with_key") ||
           vs_equal(vs_base_name(path), "contextlib.py");
}

static bool is_native(const char *path)
{
    static const char *const suffixes[] = {".c",   ".cc", ".cpp", ".cu", ".h",
                                           ".hpp", ".so", ".S",   ".o"};
    for (size_t i = 0; i < VS_COUNT_OF(suffixes); i++) {
        if (vs_ends_with(path, suffixes[i]))
            return true;
    }
    return *path == '\0' || vs_equal(path, "??") || strstr(path, ".so.");
}

/* In a recording that was made fit to share, a path may have lost all before its package. */
static bool starts_in_known_package(const char *path)
{
    static const char *const packages[] = {"accelerate/",   "deepspeed/",  "diffusers/",
                                           "lightning/",    "peft/",       "pytorch_lightning/",
                                           "timm/",         "torchaudio/", "torchvision/",
                                           "transformers/", "trl/",        "vllm/"};
    for (size_t i = 0; i < VS_COUNT_OF(packages); i++) {
        if (vs_starts_with(path, packages[i]))
            return true;
    }
    return false;
}

static bool is_installed(const char *path)
{
    const char *library = after_folder(path, "lib");
    return after_folder(path, "site-packages") || after_folder(path, "dist-packages") ||
           (library && vs_starts_with(library, "python")) || after_folder(path, "Lib") ||
           starts_in_known_package(path) ||
           (after_folder(path, "libexec") && after_folder(path, "vramsim"));
}

/* Every optimizer's step, a third party's too, is called through torch/optim/optimizer.py. */
static bool is_optimizer(const char *path)
{
    const char *name = vs_base_name(path);
    return after_folder(path, "optim") && !vs_equal(name, "swa_utils.py") &&
           !vs_equal(name, "lr_scheduler.py");
}

uint32_t vs_file_flags(const char *path)
{
    const char *name = vs_base_name(path);
    if (is_native(path))
        return VS_FRAME_NATIVE;
    uint32_t flags = is_plumbing(path) ? VS_FRAME_TORCH : is_installed(path) ? VS_FRAME_LIBRARY : 0;
    if (flags == VS_FRAME_TORCH && is_optimizer(path))
        flags |= VS_FRAME_OPTIMIZER;
    if (flags == VS_FRAME_TORCH && after_folder(path, "parallel") &&
        vs_equal(name, "distributed.py"))
        flags |= VS_FRAME_DDP;
    if (flags == VS_FRAME_TORCH && after_folder(path, "_inductor") &&
        (vs_equal(name, "benchmarking.py") || vs_equal(name, "autotune_process.py")))
        flags |= VS_FRAME_AUTOTUNES;
    if (strstr(path, "torchinductor_"))
        flags |= VS_FRAME_COMPILED;
    if (strstr(name, "dataset") || strstr(name, "dataloader") || vs_equal(name, "data.py"))
        flags |= VS_FRAME_DATA;
    for (size_t i = 0; i < VS_COUNT_OF(FILE_NAMES); i++)
        flags |= vs_equal(name, FILE_NAMES[i].text) ? FILE_NAMES[i].flag : 0;
    return flags;
}

uint32_t vs_function_flags(const char *function)
{
    uint32_t flags = 0;
    for (size_t i = 0; i < VS_COUNT_OF(FUNCTIONS); i++)
        flags |= vs_equal(function, FUNCTIONS[i].text) ? FUNCTIONS[i].flag : 0;
    for (size_t i = 0; i < VS_COUNT_OF(FUNCTION_PARTS); i++)
        flags |= strstr(function, FUNCTION_PARTS[i].text) ? FUNCTION_PARTS[i].flag : 0;
    return flags;
}

/* Many frames share a string, which may be long, so each is read once. */
static uint32_t read_once(const vs_stacks *stacks, uint32_t string, uint32_t *known,
                          uint32_t (*read)(const char *))
{
    if (*known == UNREAD)
        *known = read(vs_stacks_string(stacks, string));
    return *known;
}

uint32_t *vs_find_frame_flags(const vs_stacks *stacks)
{
    size_t string_count = stacks->strings.entries.count;
    uint32_t(*by_string)[2] = vs_zeroed(string_count, sizeof *by_string);
    uint32_t *flags = by_string ? vs_zeroed(stacks->frames.entries.count, sizeof *flags) : NULL;
    if (flags)
        memset(by_string, 0xff, string_count * sizeof *by_string);
    for (uint32_t id = 0; flags && id < stacks->frames.entries.count; id++) {
        const vs_frame *frame = vs_interned_bytes(&stacks->frames, id);
        flags[id] =
            read_once(stacks, frame->file, &by_string[frame->file][0], vs_file_flags) |
            read_once(stacks, frame->function, &by_string[frame->function][1], vs_function_flags);
    }
    free(by_string);
    return flags;
}
