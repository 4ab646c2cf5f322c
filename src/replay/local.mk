libinternal_la_SOURCES += \
	src/replay/audit.c \
	src/replay/checker.c \
	src/replay/checker.h \
	src/replay/engine.c \
	src/replay/engine.h \
	src/replay/events.c \
	src/replay/fidelity.c \
	src/replay/fidelity.h \
	src/replay/layout.c \
	src/replay/layout.h \
	src/replay/limits.c \
	src/replay/loaded_policy.c \
	src/replay/loaded_policy.h \
	src/replay/options.c \
	src/replay/options.h \
	src/replay/pass.c \
	src/replay/pass.h \
	src/replay/plan.c \
	src/replay/plan.h \
	src/replay/plugin.c \
	src/replay/plugin.h \
	src/replay/pool.c \
	src/replay/pool.h \
	src/replay/recorded.c \
	src/replay/replay.c \
	src/replay/request_modes.c \
	src/replay/start.c
