/* The library that `vramsim record --cupti` has the driver load into a program.
 *
 * It uses CUPTI's callbacks, not its activity buffers: each call is written to the file, in the
 * text format, before it returns to the program. So the order is exact, and a kill loses nothing.
 *
 * There is one of everything here, and injection.c holds one lock around all of it.
 */
#ifndef VS_RECORD_RECORDER_H
#define VS_RECORD_RECORDER_H

#include <cuda.h>
#include <cupti.h>
#include <sys/types.h>

#include <vramsim/device.h>

/* injection.c */

typedef struct vs_card_facts {
    char name[80];
    size_t total; /* 0 where the driver would not say */
    size_t available;
} vs_card_facts;

int vs_gpu_of(CUcontext context);
vs_card_facts vs_ask_about_card(int gpu);

/* calls.c */

typedef struct vs_watched_call {
    CUpti_CallbackId id;
    CUpti_ApiCallbackSite site;
    void (*record)(const CUpti_CallbackData *call);
} vs_watched_call;

/* NULL past the last. */
const vs_watched_call *vs_watched_call_at(size_t index);

static inline CUresult vs_result_of(const CUpti_CallbackData *call)
{
    return *(const CUresult *)call->functionReturnValue;
}

/* handles.c */

typedef struct vs_place {
    int gpu;
    uint64_t stream; /* as the trace numbers it */
} vs_place;

/* What stands for the GPU of a pool whose memory is not one GPU's. */
enum {
    VS_HOST_POOL = -1,
    VS_MANAGED_POOL = -2
};

vs_place vs_place_of_stream(const CUpti_CallbackData *call, CUstream stream);
const vs_place *vs_place_of_event(CUevent event); /* NULL until it is recorded on a stream */
int vs_gpu_of_pool(const CUpti_CallbackData *call, CUmemoryPool pool);
void vs_forget_pool(CUmemoryPool pool);

void vs_record_new_stream(const CUpti_CallbackData *call);
void vs_record_stream_end(const CUpti_CallbackData *call);
void vs_record_event(const CUpti_CallbackData *call);
void vs_record_event_end(const CUpti_CallbackData *call);
void vs_record_new_pool(const CUpti_CallbackData *call);
void vs_record_pool_of_device(const CUpti_CallbackData *call);
void vs_record_pool_of_location(const CUpti_CallbackData *call);

/* pages.c: the virtual-memory calls. */
void vs_record_create(const CUpti_CallbackData *call);
void vs_record_retain(const CUpti_CallbackData *call);
void vs_record_release(const CUpti_CallbackData *call);
void vs_record_map(const CUpti_CallbackData *call);
void vs_record_unmap(const CUpti_CallbackData *call);

/* events.c: the statements of the trace. */

typedef struct vs_recorded_block {
    int gpu;
    bool is_pooled;
    uint64_t size;
    uint64_t stream;
    uint64_t address; /* 0 if it comes later */
    uint64_t number;  /* set by vs_write_allocation, like `line_end` */
    off_t line_end;
} vs_recorded_block;

void vs_write_allocation(vs_recorded_block *block);
void vs_write_late_address(const vs_recorded_block *block);
void vs_write_free(const vs_recorded_block *block, uint64_t stream);
void vs_write_failure(const vs_recorded_block *block);

/* These are left out until the GPU has had an allocation. */
#define VS_WHOLE_DEVICE UINT64_MAX
void vs_write_synchronize(int gpu, uint64_t stream);
void vs_write_plain_event(int gpu, const char *statement);

void vs_set_release_threshold(uint64_t bytes);

/* Says once what the trace lacks, and marks it as lossy. */
typedef enum vs_gap {
    VS_GAP_MANAGED,
    VS_GAP_ARRAYS,
    VS_GAP_GRAPHS
} vs_gap;
void vs_write_gap(vs_gap gap);

/* output.c: the file, which is opened at its first line. */

/* False unless `vramsim record` started this process. */
bool vs_output_prepare(void);

/* Appends whole lines, and gives the size of the file; or counts a dropped record, and gives 0. */
VS_PRINTF(1, 2) off_t vs_output(const char *format, ...);

/* Overwrites blanks that were left for `text`. */
void vs_output_amend(off_t offset, const char *text);

/* Counts a record that could not be kept. `reason` is an errno value. */
void vs_output_drop(int reason);

/* Marks the trace as that of a program that exited. */
void vs_output_finish(void);

#endif
