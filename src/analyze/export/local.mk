libinternal_la_SOURCES += \
	src/analyze/export/history.c \
	src/analyze/export/history.h \
	src/analyze/export/pickler.c \
	src/analyze/export/pickler.h \
	src/analyze/export/snapshot.c \
	src/analyze/export/snapshot.h
