check_PROGRAMS += tests/import/text.test
tests_import_text_test_SOURCES = tests/import/text.c
TESTS += tests/import/text.test

# Built only by tests/import/fuzz/run, since it needs clang.
EXTRA_PROGRAMS += tests/import/fuzz/fuzzer
tests_import_fuzz_fuzzer_SOURCES = tests/import/fuzz/fuzzer.c
tests_import_fuzz_fuzzer_LDADD = libinternal.la
tests_import_fuzz_fuzzer_LDFLAGS = -fsanitize=fuzzer

EXTRA_DIST += \
	tests/import/fuzz/run \
	tests/import/fuzz/words.dict \
	tests/import/samples
