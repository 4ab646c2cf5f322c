answers_scripts = \
	tests/analyze/advice.sh \
	tests/analyze/any_allocator.sh \
	tests/analyze/claims.sh \
	tests/analyze/program.sh \
	tests/analyze/explain.sh \
	tests/analyze/fit.sh \
	tests/analyze/messages.sh \
	tests/analyze/sites.sh \
	tests/analyze/scale.sh \
	tests/analyze/tune.sh
TESTS += $(answers_scripts)
EXTRA_DIST += $(answers_scripts)

check_PROGRAMS += tests/analyze/searches.test
tests_analyze_searches_test_SOURCES = tests/analyze/searches.c
TESTS += tests/analyze/searches.test

compare_scripts = \
	tests/analyze/compare_cause.sh \
	tests/analyze/compare_gate.sh \
	tests/analyze/compare_labels.sh \
	tests/analyze/compare_output.sh \
	tests/analyze/compare_sites.sh \
	tests/analyze/compare_claims.sh \
	tests/analyze/history.sh
TESTS += $(compare_scripts)
EXTRA_DIST += $(compare_scripts) tests/analyze/comparing.sh

check_PROGRAMS += tests/analyze/comparisons.test
tests_analyze_comparisons_test_SOURCES = tests/analyze/comparisons.c
TESTS += tests/analyze/comparisons.test

TESTS += tests/analyze/ranks.sh
EXTRA_DIST += tests/analyze/ranks.sh

check_PROGRAMS += tests/analyze/equal_ranks.test
tests_analyze_equal_ranks_test_SOURCES = tests/analyze/equal_ranks.c
TESTS += tests/analyze/equal_ranks.test
