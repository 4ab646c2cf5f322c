# The command's own objects, under a `main` that runs them many times.
check_PROGRAMS += tests/faults/sweep
tests_faults_sweep_SOURCES = tests/faults/inject.c tests/faults/inject.h tests/faults/sweep.c
tests_faults_sweep_LDADD = $(bin_vramsim_OBJECTS) $(LDADD)
tests_faults_sweep_LDFLAGS = -Wl,--wrap=main,--wrap=write \
	-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=reallocarray \
	-Wl,--wrap=strdup,--wrap=strndup,--wrap=free

fault_scripts = \
	tests/faults/answers.sh \
	tests/faults/gpu.sh \
	tests/faults/replays.sh \
	tests/faults/views.sh \
	tests/faults/writers.sh
TESTS += $(fault_scripts)
EXTRA_DIST += $(fault_scripts) tests/faults/support.sh
