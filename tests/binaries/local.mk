trial_sources = \
	tests/binaries/suites.c \
	tests/binaries/trial.c \
	tests/binaries/trial.h \
	tests/binaries/workload.c \
	tests/binaries/workload.h

check_PROGRAMS += tests/binaries/digests.test tests/binaries/differential
tests_binaries_digests_test_SOURCES = tests/binaries/digests.c $(trial_sources)
tests_binaries_differential_SOURCES = tests/binaries/differential.c $(trial_sources)

check_PROGRAMS += tests/binaries/virtual_driver.test
tests_binaries_virtual_driver_test_SOURCES = tests/binaries/virtual_driver.c
TESTS += tests/binaries/virtual_driver.test

EXTRA_DIST += \
	tests/binaries/pluggable.sh \
	tests/binaries/sample_allocators.c \
	tests/binaries/torch_binary.sh \
	tests/binaries/verify
