libinternal_la_SOURCES += \
	src/replay/gpu/bench.c \
	src/replay/gpu/bench.h \
	src/replay/gpu/on_gpu.c \
	src/replay/gpu/real_pool.c \
	src/replay/gpu/side_by_side.c \
	src/replay/gpu/side_by_side.h \
	src/replay/gpu/watcher.c
