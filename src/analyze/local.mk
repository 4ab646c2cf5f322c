libinternal_la_SOURCES += \
	src/model/details.h \
	src/analyze/validate.c
