/* Replays events, but spares the torch model those whose effect is known. No result changes.
 *
 * If a side of the model gets through a stretch of the trace with no miss and no flush, the state
 * that it ends in follows from the stretch's content and the state that it began in. When that pair
 * comes up again, the side is left behind, and only the number of its state moves on. It is put in
 * that state when it is next needed. The device is not involved, and so needs no saving.
 *
 * A pass for reserved bytes only takes such pairs from every earlier pass of the GPU, whatever its
 * capacity, address order or settings, and for each side by itself. So it skips what it shares with
 * them, before their first difference and after they meet again. Any other pass must account for
 * each placement, and copies them from its own earlier replay of an equal stretch.
 */
#ifndef VS_REPLAY_SKIPPER_H
#define VS_REPLAY_SKIPPER_H

#include "replay/engine.h"
#include "trace/memo.h"

typedef struct vs_skipped_side {
    uint32_t state; /* at the start of the stretch; VS_NONE if it has no number */
    uint32_t next;  /* at its end, if the side is behind */
    bool is_behind;
    bool was_changed; /* in this stretch, by a miss or a flush */
} vs_skipped_side;

typedef struct vs_skipper {
    vs_engine *engine;
    vs_shortcut shortcut;
    const vs_stretches *stretches; /* NULL if nothing can be skipped */
    const vs_stretch *stretch;     /* the one that holds the next event */
    uint32_t end;                  /* of the pass */
    vs_skipped_side sides[VS_POOL_SIDES];
    uint64_t events_skipped;

    vs_transitions repeats; /* since the segments last changed, so with the same addresses */
    const vs_span *to_copy; /* the placement of the next request */

    vs_slot *spare_slots; /* all empty between uses */
    vs_placement *live;   /* scratch, as is the rest */
    vs_state_words words;
} vs_skipper;

/* For an engine that has started, and is to replay the events before `end`. Close the skipper
 * afterwards, whatever the status. */
vs_status vs_skipper_open(vs_skipper *skipper, vs_engine *engine, uint32_t end);
void vs_skipper_close(vs_skipper *skipper);

/* As vs_engine_replay. Each call starts where the last one ended. */
vs_status vs_skipper_replay(vs_skipper *skipper, uint32_t first, uint32_t end);

/* Brings the model and the slots to where they would be before `event`, which is the next. */
vs_status vs_skipper_catch_up(vs_skipper *skipper, uint32_t event);

#endif
