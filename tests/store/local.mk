store_scripts = \
	tests/store/database.sh \
	tests/store/key.sh \
	tests/store/killed.sh \
	tests/store/merge.sh \
	tests/store/released.sh \
	tests/store/runs.sh \
	tests/store/safety.sh
TESTS += $(store_scripts)
EXTRA_DIST += $(store_scripts) tests/store/no_locks.c tests/store/released

# Without this, a built-in rule would make a file of that name from released.sh.
tests/store/released: ;
