libinternal_la_SOURCES += \
	src/analyze/fit/capacity_search.c \
	src/analyze/fit/capacity_search.h \
	src/analyze/fit/fit.c \
	src/analyze/fit/setup.c \
	src/analyze/fit/setup.h
