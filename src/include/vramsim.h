/* libvramsim: replay GPU allocation traces against allocator policies.
 *
 * Conventions of the whole interface:
 *
 *   - Sizes and addresses are in bytes, as uint64_t.
 *   - A call that can fail returns a vs_status and describes the failure in its vs_error.
 *   - A call that makes an object returns it through a pointer. The caller releases it with the
 *     matching _free or _close function, each of which accepts NULL.
 *   - Zero-initialize every options structure: zero always selects the default.
 *   - The library never prints, never exits and has no global state. A trace is immutable, so any
 *     number of threads may replay it at once.
 */
#ifndef VRAMSIM_H
#define VRAMSIM_H

#include <vramsim/batch.h>
#include <vramsim/compare.h>
#include <vramsim/convert.h>
#include <vramsim/details.h>
#include <vramsim/device.h>
#include <vramsim/document.h>
#include <vramsim/error.h>
#include <vramsim/explain.h>
#include <vramsim/fit.h>
#include <vramsim/gate.h>
#include <vramsim/history.h>
#include <vramsim/host.h>
#include <vramsim/info.h>
#include <vramsim/job.h>
#include <vramsim/leaderboard.h>
#include <vramsim/message.h>
#include <vramsim/policy.h>
#include <vramsim/profile.h>
#include <vramsim/replay.h>
#include <vramsim/scale.h>
#include <vramsim/size.h>
#include <vramsim/store.h>
#include <vramsim/trace.h>
#include <vramsim/tune.h>
#include <vramsim/validate.h>
#include <vramsim/workers.h>

#endif
