libinternal_la_SOURCES += \
	src/remedy/apply.c \
	src/remedy/cache.c \
	src/remedy/edits.h \
	src/remedy/layers.c \
	src/remedy/layers.h \
	src/remedy/modules.c \
	src/remedy/optimizer.c \
	src/remedy/pools.c \
	src/remedy/recompute.c \
	src/remedy/shard.c \
	src/remedy/stale.c \
	src/remedy/streams.c \
	src/remedy/units.c \
	src/remedy/units.h \
	src/remedy/what_if.c \
	src/remedy/what_if.h
