# Tests speak TAP. A C test is a program NAME.test; a shell test is NAME.sh; a test that needs
# Python, for pickles or a browser, is NAME.py.

TEST_EXTENSIONS = .test .sh .py
TAP_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/build-aux/tap-driver.sh
TEST_LOG_DRIVER = $(TAP_DRIVER)
SH_LOG_DRIVER = $(TAP_DRIVER)
SH_LOG_COMPILER = bash
PY_LOG_DRIVER = $(TAP_DRIVER)
PY_LOG_COMPILER = python3 -B

AM_TESTS_ENVIRONMENT = \
	export SOURCE_DIR='$(abs_top_srcdir)' BUILD_DIR='$(abs_top_builddir)' \
	VRAMSIM='$(abs_top_builddir)/vramsim' CC='$(CC)' MAKE='$(MAKE)' \
	SANITIZER_FLAGS='$(SANITIZER_FLAGS)'; \
	unset VRAMSIM_DB VRAMSIM_PLUGIN_PATH;

check_LTLIBRARIES += tests/support/libsupport.la
tests_support_libsupport_la_SOURCES = \
	tests/support/random_trace.c \
	tests/support/random_trace.h \
	tests/support/tap.c \
	tests/support/tap.h

# A C test names only its sources; LDADD is the default for every program.
LDADD = tests/support/libsupport.la libinternal.la
EXTRA_DIST += tests/support/cases.sh tests/support/install.sh tests/support/tap.sh

# The slowest come first, so that a parallel run does not end on one of them alone.
include tests/faults/local.mk
include tests/base/local.mk
include tests/trace/local.mk
include tests/import/local.mk
include tests/device/local.mk
include tests/replay/local.mk
include tests/remedy/local.mk
include tests/analyze/local.mk
include tests/store/local.mk
include tests/report/local.mk
include tests/cli/local.mk
include tests/torch/local.mk
include tests/policies/local.mk
include tests/binaries/local.mk
include tests/gpu/local.mk
include tests/deploy/local.mk
include tests/python/local.mk
include tests/install/local.mk

TESTS += tests/docs.sh tests/layers.sh
EXTRA_DIST += tests/docs.sh tests/layers.sh
