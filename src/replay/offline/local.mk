libinternal_la_SOURCES += \
	src/replay/offline/occupancy.c \
	src/replay/offline/occupancy.h \
	src/replay/offline/packer.c \
	src/replay/offline/packer.h \
	src/replay/offline/packing.c \
	src/replay/offline/packing.h \
	src/replay/offline/policy.c \
	src/replay/offline/policy.h
