libinternal_la_SOURCES += \
	src/analyze/fit/capacity_search.c \
	src/analyze/fit/capacity_search.h \
	src/analyze/fit/fit.c \
	src/analyze/fit/leaderboard.c \
	src/analyze/fit/score.c \
	src/analyze/fit/score.h \
	src/analyze/fit/setup.c \
	src/analyze/fit/setup.h
