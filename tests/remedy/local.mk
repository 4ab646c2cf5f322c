remedy_scripts = \
	tests/remedy/caching.sh \
	tests/remedy/recordings.sh \
	tests/remedy/streams.sh \
	tests/remedy/training.sh
TESTS += $(remedy_scripts)
EXTRA_DIST += $(remedy_scripts)
