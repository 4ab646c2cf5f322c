check_PROGRAMS += tests/trace/binary.test
tests_trace_binary_test_SOURCES = tests/trace/binary.c
TESTS += tests/trace/binary.test
