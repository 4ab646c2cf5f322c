/* As much of the management library as PyTorch needs. It asks whether the device is part of a
 * fabric, and who else holds memory when a request fails. */
#include "include/cuda.h"

#define NVML_SUCCESS 0

VS_CUDA_API int nvmlInit_v2(void);
VS_CUDA_API int nvmlSystemGetCudaDriverVersion_v2(int *version);
VS_CUDA_API int nvmlDeviceGetHandleByPciBusId_v2(const char *bus, void **device);
VS_CUDA_API int nvmlDeviceGetComputeRunningProcesses(void *device, unsigned *count, void *list);

int nvmlInit_v2(void)
{
    return NVML_SUCCESS;
}

int nvmlSystemGetCudaDriverVersion_v2(int *version)
{
    *version = CUDA_VERSION;
    return NVML_SUCCESS;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char *bus, void **device)
{
    static char only_device;
    (void)bus;
    *device = &only_device;
    return NVML_SUCCESS;
}

int nvmlDeviceGetComputeRunningProcesses(void *device, unsigned *count, void *list)
{
    (void)device;
    (void)list;
    *count = 0;
    return NVML_SUCCESS;
}
