libinternal_la_SOURCES += \
	src/analyze/validate.c
