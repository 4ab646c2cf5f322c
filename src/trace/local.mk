libinternal_la_SOURCES += \
	src/trace/binary.h \
	src/trace/binary_read.c \
	src/trace/binary_write.c \
	src/trace/build.c \
	src/trace/edit.c \
	src/trace/finish.c \
	src/trace/load.c \
	src/trace/load.h \
	src/trace/stacks.c \
	src/trace/stacks.h \
	src/trace/trace.c \
	src/trace/trace.h
