libinternal_la_SOURCES += \
	src/analyze/details/groups.c \
	src/analyze/details/groups.h \
	src/analyze/details/live_memory.c \
	src/analyze/details/live_memory.h \
	src/analyze/details/replays.c \
	src/analyze/details/series.c
