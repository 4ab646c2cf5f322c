# The command's own objects, under a `main` that runs them many times.
check_PROGRAMS += tests/faults/sweep
tests_faults_sweep_SOURCES = tests/faults/inject.c tests/faults/inject.h tests/faults/sweep.c
tests_faults_sweep_LDADD = $(vramsim_OBJECTS) $(LDADD)
tests_faults_sweep_LDFLAGS = -Wl,--wrap=main,--wrap=write \
	-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=reallocarray \
	-Wl,--wrap=strdup,--wrap=strndup,--wrap=free

TESTS += tests/faults/sweeps.sh
EXTRA_DIST += tests/faults/sweeps.sh
