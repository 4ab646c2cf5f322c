libinternal_la_SOURCES += \
	src/replay/gpu/gpu_meter.c \
	src/replay/gpu/gpu_meter.h \
	src/replay/gpu/metered_policy.c \
	src/replay/gpu/on_gpu.c \
	src/replay/gpu/real_pool.c \
	src/replay/gpu/side_by_side.c \
	src/replay/gpu/side_by_side.h
