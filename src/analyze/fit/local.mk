libinternal_la_SOURCES += \
	src/analyze/fit/chart.c \
	src/analyze/fit/chart.h \
	src/analyze/fit/fit.c \
	src/analyze/fit/subject.c \
	src/analyze/fit/subject.h
