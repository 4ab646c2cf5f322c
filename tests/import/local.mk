check_PROGRAMS += tests/import/shapes.test tests/import/text.test
tests_import_shapes_test_SOURCES = tests/import/shapes.c
tests_import_text_test_SOURCES = tests/import/text.c
import_scripts = \
	tests/import/convert.sh \
	tests/import/damaged.py \
	tests/import/json.sh \
	tests/import/layouts.py \
	tests/import/logs.py \
	tests/import/nsight.sh \
	tests/import/partial.py \
	tests/import/pressure.py \
	tests/import/profiler.sh \
	tests/import/refusals.sh \
	tests/import/rmm.sh \
	tests/import/settings.py \
	tests/import/simulated.py \
	tests/import/whole_programs.py
TESTS += tests/import/shapes.test tests/import/text.test $(import_scripts)

# Built only by tests/import/fuzz/run, since it needs clang.
EXTRA_PROGRAMS += tests/import/fuzz/fuzzer
tests_import_fuzz_fuzzer_SOURCES = tests/import/fuzz/fuzzer.c
tests_import_fuzz_fuzzer_LDADD = libinternal.la
tests_import_fuzz_fuzzer_LDFLAGS = -fsanitize=fuzzer

EXTRA_DIST += \
	$(import_scripts) \
	tests/import/fuzz/run \
	tests/import/fuzz/words.dict \
	tests/import/harness.py \
	tests/import/samples
