libinternal_la_SOURCES += \
	src/analyze/sites.c \
	src/analyze/sites.h \
	src/analyze/validate.c
