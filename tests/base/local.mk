check_PROGRAMS += tests/base/containers.test
tests_base_containers_test_SOURCES = tests/base/containers.c
TESTS += tests/base/containers.test

check_PROGRAMS += tests/base/texts.test
tests_base_texts_test_SOURCES = tests/base/texts.c
TESTS += tests/base/texts.test
