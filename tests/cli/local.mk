cli_scripts = \
	tests/cli/commands.sh \
	tests/cli/terminal.py
TESTS += $(cli_scripts)
EXTRA_DIST += $(cli_scripts)
