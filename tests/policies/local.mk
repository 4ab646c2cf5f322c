check_PROGRAMS += tests/policies/real_answers.test tests/policies/recent_set.test
tests_policies_real_answers_test_SOURCES = tests/policies/real_answers.c
tests_policies_recent_set_test_SOURCES = tests/policies/recent_set.c

TESTS += \
	tests/policies/real_answers.test \
	tests/policies/recent_set.test

EXTRA_DIST += \
	tests/policies/answers \
	tests/policies/faulty_plugin.c \
	tools/probes
