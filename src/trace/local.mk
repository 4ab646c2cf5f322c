libinternal_la_SOURCES += \
	src/trace/binary.h \
	src/trace/stacks.c \
	src/trace/stacks.h \
	src/trace/trace.h
