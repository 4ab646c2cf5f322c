libinternal_la_SOURCES += \
	src/store/columns.c \
	src/store/columns.h \
	src/store/database.c \
	src/store/database.h \
	src/store/delete.c \
	src/store/labels.c \
	src/store/merge.c \
	src/store/open.c \
	src/store/read_runs.c \
	src/store/schema.c \
	src/store/schema.h \
	src/store/selection.c \
	src/store/traces.c \
	src/store/write_run.c
