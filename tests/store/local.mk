store_scripts = \
	tests/store/database.sh
TESTS += $(store_scripts)
EXTRA_DIST += $(store_scripts)
