policy_scripts = \
	tests/policies/async_peaks.sh \
	tests/policies/example.sh \
	tests/policies/leaderboard.sh \
	tests/policies/paged.sh \
	tests/policies/plugins.sh \
	tests/policies/rules.sh \
	tests/policies/safety.sh

check_PROGRAMS += tests/policies/real_answers.test
tests_policies_real_answers_test_SOURCES = tests/policies/real_answers.c

TESTS += \
	$(policy_scripts) \
	tests/policies/real_answers.test

EXTRA_DIST += \
	$(policy_scripts) \
	tests/policies/answers \
	tests/policies/faulty_plugin.c \
	tests/policies/reusing_plugin.c \
	tools/probes
