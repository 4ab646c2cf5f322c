// Allocates in the way that its argument names, for hardware.sh to record.
#include <cstdio>
#include <cstdlib>
#include <string>

static void check(cudaError_t result)
{
    if (result == cudaSuccess)
        return;
    std::fprintf(stderr, "%s\n", cudaGetErrorString(result));
    std::exit(EXIT_FAILURE);
}

static cudaMemPoolProps located(cudaMemLocationType type)
{
    cudaMemPoolProps properties = {};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = type;
    return properties;
}

// 1000 and 2000 bytes on the GPU, and 4000 on the host.
static void use_pools(cudaStream_t stream)
{
    void *block;
    size_t size = 1000;
    check(cudaMallocAsync(&block, size, stream));
    for (cudaMemLocationType type : {cudaMemLocationTypeDevice, cudaMemLocationTypeHostNuma}) {
        cudaMemPoolProps properties = located(type);
        cudaMemPool_t pool;
        check(cudaMemPoolCreate(&pool, &properties));
        check(cudaMallocFromPoolAsync(&block, size *= 2, pool, stream));
    }
    check(cudaStreamSynchronize(stream));
}

static void capture_to_graph(cudaStream_t stream, cudaGraph_t graph)
{
    void *block;
    check(cudaStreamBeginCaptureToGraph(stream, graph, nullptr, nullptr, 0,
                                        cudaStreamCaptureModeGlobal));
    check(cudaMallocAsync(&block, 1000, stream));
    check(cudaFreeAsync(block, stream));
    check(cudaStreamEndCapture(stream, &graph));
}

static void add_node(cudaGraph_t graph, cudaGraphNodeType type)
{
    cudaGraphNode_t node;
    cudaGraphNodeParams parameters = {};
    parameters.type = type;
    if (type == cudaGraphNodeTypeMemAlloc) {
        parameters.alloc.poolProps = located(cudaMemLocationTypeDevice);
        parameters.alloc.bytesize = 1000;
    }
#if CUDART_VERSION >= 13000
    check(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &parameters));
#else
    check(cudaGraphAddNode(&node, graph, nullptr, 0, &parameters));
#endif
}

int main(int count, char **arguments)
{
    std::string way = count > 1 ? arguments[1] : "";
    void *block;
    cudaStream_t stream;
    cudaGraph_t graph;
    check(cudaMalloc(&block, 500));
    check(cudaStreamCreate(&stream));
    check(cudaGraphCreate(&graph, 0));
    if (way == "pools")
        use_pools(stream);
    else if (way == "capture")
        capture_to_graph(stream, graph);
    else
        add_node(graph, way == "node" ? cudaGraphNodeTypeMemAlloc : cudaGraphNodeTypeEmpty);
    return EXIT_SUCCESS;
}
