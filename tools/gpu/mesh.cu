/* A plain CUDA program to record: a mesh that is refined and coarsened, with a buffer for each
 * patch.
 *
 *     mesh malloc|pool|pages [STEPS]
 *
 * The first word chooses cudaMalloc, cudaMallocAsync or the virtual-memory calls. The program
 * counts its own requests, and prints the totals as JSON.
 */
#include <cuda.h>
#include <cuda_runtime.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define CHECK(call) check((int)(call), #call)

enum {
    PATCHES = 24,
    PAGE = 2 << 20
};

enum source {
    MALLOC,
    POOL,
    PAGES
};

struct buffer {
    float *cells;
    size_t size;
};

static enum source source;
static cudaStream_t streams[2];
static size_t allocations, frees, total_bytes, live_bytes, peak_bytes;

static void check(int result, const char *call)
{
    if (result == 0)
        return;
    fprintf(stderr, "mesh: %s failed with %d\n", call, result);
    exit(EXIT_FAILURE);
}

static float *map_pages(size_t size)
{
    CUmemAllocationProp kind = {};
    kind.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    kind.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    CUmemAccessDesc access = {kind.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUmemGenericAllocationHandle pages;
    CUdeviceptr address;
    CHECK(cuMemAddressReserve(&address, size, 0, 0, 0));
    CHECK(cuMemCreate(&pages, size, &kind, 0));
    CHECK(cuMemMap(address, size, 0, pages, 0));
    CHECK(cuMemRelease(pages));
    CHECK(cuMemSetAccess(address, size, &access, 1));
    return (float *)address;
}

static struct buffer take(size_t size, cudaStream_t stream)
{
    struct buffer taken = {NULL, source == PAGES ? (size + PAGE - 1) / PAGE * PAGE : size};
    if (source == MALLOC)
        CHECK(cudaMalloc(&taken.cells, taken.size));
    else if (source == POOL)
        CHECK(cudaMallocAsync(&taken.cells, taken.size, stream));
    else
        taken.cells = map_pages(taken.size);
    allocations++;
    total_bytes += taken.size;
    live_bytes += taken.size;
    peak_bytes = live_bytes > peak_bytes ? live_bytes : peak_bytes;
    return taken;
}

static void give(struct buffer given, cudaStream_t stream)
{
    if (source == MALLOC) {
        CHECK(cudaFree(given.cells));
    } else if (source == POOL) {
        CHECK(cudaFreeAsync(given.cells, stream));
    } else {
        CHECK(cudaStreamSynchronize(stream));
        CHECK(cuMemUnmap((CUdeviceptr)given.cells, given.size));
        CHECK(cuMemAddressFree((CUdeviceptr)given.cells, given.size));
    }
    frees++;
    live_bytes -= given.size;
}

__global__ static void resample(float *to, size_t to_count, const float *from, size_t from_count)
{
    size_t cell = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    if (cell < to_count)
        to[cell] = from_count ? from[cell * from_count / to_count] : 1.0f;
}

/* From 4 KiB to 64 MiB, evenly spread over the powers of two. */
static size_t random_size(void)
{
    static unsigned long long state = 1;
    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    size_t lowest = (size_t)1024 << (state >> 33) % 14;
    return (lowest + (state >> 12) % lowest) * sizeof(float);
}

static void remesh(struct buffer *patch, cudaStream_t stream)
{
    struct buffer next = take(random_size(), stream);
    size_t count = next.size / sizeof(float);
    resample<<<(unsigned)(count / 256 + 1), 256, 0, stream>>>(next.cells, count, patch->cells,
                                                              patch->size / sizeof(float));
    if (patch->cells)
        give(*patch, stream);
    *patch = next;
}

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

int main(int count, char **arguments)
{
    const char *name = count > 1 ? arguments[1] : "malloc";
    int steps = count > 2 ? atoi(arguments[2]) : 20;
    source = !strcmp(name, "pool") ? POOL : !strcmp(name, "pages") ? PAGES : MALLOC;
    struct buffer patches[PATCHES] = {};
    CHECK(cudaStreamCreate(&streams[0]));
    CHECK(cudaStreamCreate(&streams[1]));

    double start = seconds();
    for (int step = 0; step < steps; step++) {
        for (int patch = 0; patch < PATCHES; patch++)
            remesh(&patches[patch], streams[patch % 2]);
        CHECK(cudaDeviceSynchronize());
    }
    printf("{\"allocations\": %zu, \"frees\": %zu, \"total_bytes\": %zu, \"peak_bytes\": %zu, "
           "\"final_bytes\": %zu, \"seconds\": %.4f}\n",
           allocations, frees, total_bytes, peak_bytes, live_bytes, seconds() - start);
    return EXIT_SUCCESS;
}
