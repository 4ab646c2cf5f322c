check_PROGRAMS += tests/replay/invariants.test
tests_replay_invariants_test_SOURCES = tests/replay/invariants.c
TESTS += tests/replay/invariants.test

check_PROGRAMS += tests/replay/pool.test
tests_replay_pool_test_SOURCES = tests/replay/pool.c
TESTS += tests/replay/pool.test

check_PROGRAMS += tests/replay/shortcuts.test
tests_replay_shortcuts_test_SOURCES = \
	tests/replay/looping_trace.c \
	tests/replay/looping_trace.h \
	tests/replay/shortcuts.c
TESTS += tests/replay/shortcuts.test

TESTS += tests/replay/limits.sh
EXTRA_DIST += tests/replay/limits.sh

check_PROGRAMS += tests/replay/aliases.test
tests_replay_aliases_test_SOURCES = tests/replay/aliases.c
TESTS += tests/replay/aliases.test
