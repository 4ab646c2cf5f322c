libinternal_la_SOURCES += \
	src/analyze/tune/frontier.c \
	src/analyze/tune/search.c \
	src/analyze/tune/search_space.c \
	src/analyze/tune/search_space.h \
	src/analyze/tune/state.h \
	src/analyze/tune/tune.c
