check_PROGRAMS += tests/report/drawing.test
tests_report_drawing_test_SOURCES = tests/report/drawing.c
TESTS += tests/report/drawing.test

report_scripts = \
	tests/report/colours.py \
	tests/report/command.sh \
	tests/report/in_browser.py \
	tests/report/live_memory.py
TESTS += $(report_scripts)
EXTRA_DIST += $(report_scripts) tests/report/browser.py
