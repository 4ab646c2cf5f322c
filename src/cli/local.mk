bin_PROGRAMS += bin/vramsim
bin_vramsim_LDADD = libinternal.la
bin_vramsim_CPPFLAGS = $(AM_CPPFLAGS) -DVS_PLUGIN_DIR='"$(pkglibdir)/plugins"'
bin_vramsim_SOURCES = \
	src/cli/arguments.c \
	src/cli/calibrate.c \
	src/cli/cli.h \
	src/cli/compare.c \
	src/cli/convert.c \
	src/cli/deploy.c \
	src/cli/drawing.c \
	src/cli/drawing.h \
	src/cli/explain.c \
	src/cli/filter.c \
	src/cli/filter.h \
	src/cli/fit.c \
	src/cli/flags.c \
	src/cli/help.c \
	src/cli/history.c \
	src/cli/info.c \
	src/cli/job.c \
	src/cli/leaderboard.c \
	src/cli/main.c \
	src/cli/merge.c \
	src/cli/output.c \
	src/cli/policies.c \
	src/cli/progress.c \
	src/cli/protect.c \
	src/cli/record/record.c \
	src/cli/record/session.c \
	src/cli/record/session.h \
	src/cli/replay.c \
	src/cli/report.c \
	src/cli/runs.c \
	src/cli/scale.c \
	src/cli/target.c \
	src/cli/target.h \
	src/cli/tune.c \
	src/cli/validate.c \
	src/cli/wrapped.c \
	src/cli/wrapped.h \
	src/cli/commands.def
