libinternal_la_SOURCES += \
	src/analyze/demand.c \
	src/analyze/demand.h \
	src/analyze/sites.c \
	src/analyze/sites.h \
	src/analyze/validate.c
