libinternal_la_SOURCES += \
	src/program/alignment.c \
	src/program/alignment.h \
	src/program/callers.c \
	src/program/coverage.c \
	src/program/coverage.h \
	src/program/demand.c \
	src/program/demand.h \
	src/program/frames.c \
	src/program/frames.h \
	src/program/least_need.c \
	src/program/names.c \
	src/program/passes.c \
	src/program/phases.c \
	src/program/platform.c \
	src/program/platform.h \
	src/program/program.c \
	src/program/program.h \
	src/program/projection.c \
	src/program/projection.h \
	src/program/roles.c \
	src/program/sites.c \
	src/program/sites.h \
	src/program/step_sizes.c \
	src/program/steps.c \
	src/program/trends.c \
	src/program/trends.h \
	src/program/workspaces.c
