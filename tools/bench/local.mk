# make bench [BENCH_TRACES='SNAPSHOT...'] [BENCH_FLAGS='--torch DIR --rounds N --ranks N --only SECTION']

EXTRA_PROGRAMS += tools/bench/bench
CLEANFILES += tools/bench/bench
tools_bench_bench_LDADD = $(LDADD) -lm
tools_bench_bench_SOURCES = \
	tools/bench/bench.h \
	tools/bench/commands.c \
	tools/bench/huge.c \
	tools/bench/inputs.c \
	tools/bench/loops.c \
	tools/bench/main.c \
	tools/bench/measure.c \
	tools/bench/ranks.c \
	tools/bench/scaling.c \
	tools/bench/shapes.c \
	tools/bench/skipping.c

BENCH_TRACES = $$(ls $(srcdir)/traces/*.pickle.zst | grep '/[^./]*\.pickle\.zst$$')
BENCH_FLAGS = --torch "$$($(srcdir)/tools/vramsim-fetch-torch 2.11.0)"

.PHONY: bench
bench: all
	$(MAKE) $(AM_MAKEFLAGS) tools/bench/bench
	tools/bench/bench $(BENCH_FLAGS) ./vramsim $(BENCH_TRACES)
