libinternal_la_SOURCES += \
	src/replay/runners/runners.c
