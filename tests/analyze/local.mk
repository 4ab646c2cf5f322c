answers_scripts = \
	tests/analyze/advice.sh \
	tests/analyze/explain.sh \
	tests/analyze/fit.sh \
	tests/analyze/tune.sh \
	tests/analyze/what_if.sh
TESTS += $(answers_scripts)
EXTRA_DIST += $(answers_scripts)

check_PROGRAMS += tests/analyze/searches.test
tests_analyze_searches_test_SOURCES = tests/analyze/searches.c
TESTS += tests/analyze/searches.test
