trial_sources = \
	tests/binaries/suites.c \
	tests/binaries/trial.c \
	tests/binaries/trial.h \
	tests/binaries/workload.c \
	tests/binaries/workload.h

binaries_scripts = tests/binaries/pluggable.sh tests/binaries/torch_binary.sh
binaries_programs = tests/binaries/digests.test tests/binaries/virtual_driver.test

check_PROGRAMS += $(binaries_programs) tests/binaries/differential
tests_binaries_digests_test_SOURCES = tests/binaries/digests.c $(trial_sources)
tests_binaries_differential_SOURCES = tests/binaries/differential.c $(trial_sources)
tests_binaries_virtual_driver_test_SOURCES = tests/binaries/virtual_driver.c

TESTS += $(binaries_programs) $(binaries_scripts)

EXTRA_DIST += \
	$(binaries_scripts) \
	tests/binaries/digests.txt \
	tests/binaries/sample_allocators.c \
	tests/binaries/verify
