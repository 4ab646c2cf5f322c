TESTS += tests/python/package.sh
EXTRA_DIST += \
	tests/python/conftest.py \
	tests/python/package.sh \
	tests/python/test_commands.py tests/python/test_deploy.py \
	tests/python/test_plugin.py \
	tests/python/test_recording.py
