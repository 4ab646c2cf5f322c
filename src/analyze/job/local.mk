libinternal_la_SOURCES += \
	src/analyze/job/job.c \
	src/analyze/job/survey.c \
	src/analyze/job/survey.h
