# One non-recursive build. Each folder lists its own files in a local.mk.

ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/src/include -I$(srcdir)/src -I$(srcdir)/policies \
	-I$(srcdir)/tests -Igenerated $(DEPENDENCIES_CFLAGS)
# No fused multiply-add, so that arithmetic on doubles gives the same bits on every host.
AM_CFLAGS = -std=c11 -fvisibility=hidden -ffp-contract=off -pthread $(WARNING_CFLAGS) \
	$(TUNING_CFLAGS) $(SANITIZER_FLAGS)

# The whole library with its internal names visible, which the command and the tests link to.
noinst_LTLIBRARIES = libinternal.la
libinternal_la_SOURCES =
libinternal_la_LIBADD = $(DEPENDENCIES_LIBS)

lib_LTLIBRARIES = libvramsim.la
libvramsim_la_SOURCES =
libvramsim_la_LIBADD = libinternal.la
libvramsim_la_LDFLAGS = -version-info 2:0:0 -no-undefined
pkgconfig_DATA = vramsim.pc

bin_PROGRAMS =
noinst_PROGRAMS =
pkglibexec_PROGRAMS =
pkglib_LTLIBRARIES =
check_PROGRAMS =
check_LTLIBRARIES =
EXTRA_PROGRAMS =
TESTS =
BUILT_SOURCES =
CLEANFILES =
LINT_FLAGS =
EXTRA_DIST = .clang-format CHANGELOG.md README.md docs traces tools/packages.txt tools/setup

include src/include/local.mk
include src/base/local.mk
include src/trace/local.mk
include src/import/local.mk
include src/program/local.mk
include src/remedy/local.mk
include src/device/local.mk
include src/model/local.mk
include src/replay/local.mk
include src/replay/gpu/local.mk
include src/replay/offline/local.mk
include src/replay/runners/local.mk
include src/analyze/local.mk
include src/analyze/compare/local.mk
include src/analyze/details/local.mk
include src/analyze/explain/local.mk
include src/analyze/fit/local.mk
include src/analyze/job/local.mk
include src/analyze/recommend/local.mk
include src/analyze/scale/local.mk
include src/export/local.mk
include src/store/local.mk
include src/batch/local.mk
include src/report/local.mk
include src/report/answers/local.mk
include src/report/changes/local.mk
include src/report/page/local.mk
include src/cli/local.mk
include policies/local.mk

include tools/local.mk
include tools/virtual-driver/local.mk
include tools/record/local.mk
include tools/deploy/local.mk
include tools/python/local.mk
include tools/bench/local.mk

include tests/local.mk

# For .ci/lint, which runs clang-tidy from the top of the source tree.
.PHONY: print-lint-flags
print-lint-flags:
	@echo -std=c11 -D_GNU_SOURCE -Isrc/include -Isrc -Ipolicies -Itests \
		-I$(abs_builddir)/generated $(DEPENDENCIES_CFLAGS) $(LINT_FLAGS) \
		'-DPACKAGE_VERSION="0"' '-DVS_PLUGIN_DIR="."' '-DVS_HELPER_FOLDER="."'
