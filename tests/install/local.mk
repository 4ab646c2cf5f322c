TESTS += tests/install/installed.sh
EXTRA_DIST += tests/install/installed.sh
