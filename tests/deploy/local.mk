check_PROGRAMS += tests/deploy/live.test
tests_deploy_live_test_SOURCES = tests/deploy/live.c $(live_sources)

deploy_scripts = tests/deploy/command.sh tests/deploy/hardware.sh
TESTS += tests/deploy/live.test $(deploy_scripts)
EXTRA_DIST += $(deploy_scripts) tests/deploy/on_gpu.py tests/deploy/programs.cpp \
	tests/deploy/stand-in/torch/__init__.py
