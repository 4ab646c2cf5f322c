libinternal_la_SOURCES += \
	src/analyze/tune/contest.h \
	src/analyze/tune/frontier.c \
	src/analyze/tune/menu.c \
	src/analyze/tune/menu.h \
	src/analyze/tune/search.c \
	src/analyze/tune/tune.c
