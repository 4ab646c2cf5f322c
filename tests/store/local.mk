store_scripts = \
	tests/store/killed.sh \
	tests/store/released.sh \
	tests/store/database.sh
TESTS += $(store_scripts)
EXTRA_DIST += $(store_scripts) tests/store/released
