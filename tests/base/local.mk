check_PROGRAMS += tests/base/containers.test
tests_base_containers_test_SOURCES = tests/base/containers.c
TESTS += tests/base/containers.test

check_PROGRAMS += tests/base/texts.test
tests_base_texts_test_SOURCES = tests/base/texts.c
TESTS += tests/base/texts.test

check_PROGRAMS += tests/base/read_ahead.test
tests_base_read_ahead_test_SOURCES = tests/base/read_ahead.c
tests_base_read_ahead_test_LDFLAGS = -Wl,--wrap=pthread_create
TESTS += tests/base/read_ahead.test
