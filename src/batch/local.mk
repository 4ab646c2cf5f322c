libinternal_la_SOURCES += \
	src/batch/archive.c \
	src/batch/archive.h \
	src/batch/batch.c \
	src/batch/batch.h \
	src/batch/fingerprint.c \
	src/batch/fingerprint.h \
	src/batch/folders.c \
	src/batch/folders.h \
	src/batch/input.c \
	src/batch/replay.c \
	src/batch/rest_of_step.c \
	src/batch/rest_of_step.h \
	src/batch/reuse.c \
	src/batch/reuse.h
