/* The simulated driver: a capacity, an address space and a cost table. */
#ifndef VS_DEVICE_SIM_H
#define VS_DEVICE_SIM_H

#include "base/array.h"
#include "device/driver.h"
#include "device/profile.h"

typedef struct vs_scripted_call {
    vs_call_kind kind; /* ALLOCATE, MAP or RESERVE */
    uint64_t address;
    uint64_t size;
    uint64_t held_after; /* reserved bytes once it was granted; needed only for `only_scripted` */
} vs_scripted_call;

/* The calls that a real driver granted, in order. The simulated one gives the same answers for as
 * long as it is asked the same questions. RESERVE calls may be left out, as snapshots leave them:
 * a reservation then starts where the next MAP does. */
typedef VS_ARRAY(vs_scripted_call) vs_script;

typedef struct vs_sim_options {
    vs_device_properties properties;
    vs_profile profile;
    vs_order order;
    const vs_script *script; /* outlives the backend; may be NULL */
    bool only_scripted; /* it grants only the next call, and only with no more held than then */
} vs_sim_options;

vs_status vs_sim_open(const vs_sim_options *options, vs_backend **backend, vs_error *error);

#endif
