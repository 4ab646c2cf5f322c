libinternal_la_SOURCES += \
	src/program/coverage.c \
	src/program/coverage.h \
	src/program/demand.c \
	src/program/demand.h \
	src/program/platform.c \
	src/program/platform.h \
	src/program/program.c \
	src/program/program.h \
	src/program/roles.c \
	src/program/roles.h \
	src/program/sites.c \
	src/program/sites.h \
	src/program/steps.c \
	src/program/steps.h
