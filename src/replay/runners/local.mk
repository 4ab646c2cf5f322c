libinternal_la_SOURCES += \
	src/replay/runners/child.c \
	src/replay/runners/child.h \
	src/replay/runners/helper_path.c \
	src/replay/runners/hosted.c \
	src/replay/runners/hosted.h \
	src/replay/runners/job.c \
	src/replay/runners/job.h \
	src/replay/runners/pluggable.c \
	src/replay/runners/runners.c \
	src/replay/runners/torch_binary.c \
	src/replay/runners/torch_install.c \
	src/replay/runners/torch_install.h

AM_CPPFLAGS += -DVS_HELPER_FOLDER='"$(pkglibexecdir)"'
