check_PROGRAMS += tests/device/sim.test
tests_device_sim_test_SOURCES = tests/device/sim.c
TESTS += tests/device/sim.test
EXTRA_DIST += tests/device/answers
