check_PROGRAMS += tests/replay/invariants.test
tests_replay_invariants_test_SOURCES = tests/replay/invariants.c
TESTS += tests/replay/invariants.test

check_PROGRAMS += tests/replay/pool.test
tests_replay_pool_test_SOURCES = tests/replay/pool.c
TESTS += tests/replay/pool.test

TESTS += tests/replay/limits.sh
EXTRA_DIST += tests/replay/limits.sh
