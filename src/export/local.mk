libinternal_la_SOURCES += \
	src/export/convert.c \
	src/export/history.c \
	src/export/history.h \
	src/export/pickler.c \
	src/export/pickler.h \
	src/export/snapshot.c \
	src/export/snapshot.h \
	src/export/speedscope.c \
	src/export/speedscope.h
