# The folder that `vramsim record` puts on PYTHONPATH. The build tree gets a copy, since its tools/
# is laid out like $(pkglibexecdir).
recordsitedir = $(pkglibexecdir)/record/site
recordsite_DATA = tools/record/site/sitecustomize.py
recordpackagedir = $(recordsitedir)/vramsim_recorder
recordpackage_DATA = \
	tools/record/site/vramsim_recorder/__init__.py \
	tools/record/site/vramsim_recorder/counts.py \
	tools/record/site/vramsim_recorder/files.py \
	tools/record/site/vramsim_recorder/history.py \
	tools/record/site/vramsim_recorder/patches.py \
	tools/record/site/vramsim_recorder/process.py \
	tools/record/site/vramsim_recorder/program_history.py \
	tools/record/site/vramsim_recorder/recorder.py \
	tools/record/site/vramsim_recorder/rejections.py
record_site = $(recordsite_DATA) $(recordpackage_DATA)
record_site_sources = $(record_site:tools/record/site/%=tools/record/python/%)
EXTRA_DIST += $(record_site_sources)
CLEANFILES += $(record_site)

$(record_site): $(record_site_sources)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && cp -f $(srcdir)/$(@:tools/record/site/%=tools/record/python/%) $@

# It lives in other people's processes, so it needs nothing but the C library. It is built as a
# program, which keeps exactly the name given.
if WITH_CUDA
recorderdir = $(pkglibexecdir)/record
recorder_PROGRAMS = tools/record/cupti-recorder.so
endif
tools_record_cupti_recorder_so_SOURCES = \
	src/base/tree.c \
	tools/record/cupti/calls.c \
	tools/record/cupti/events.c \
	tools/record/cupti/handles.c \
	tools/record/cupti/injection.c \
	tools/record/cupti/output.c \
	tools/record/cupti/pages.c \
	tools/record/cupti/recorder.h
tools_record_cupti_recorder_so_CPPFLAGS = $(AM_CPPFLAGS) $(CUDA_CPPFLAGS) \
	-DVS_CUDA_HOME='"$(CUDA_HOME)"'
LINT_FLAGS += $(CUDA_CPPFLAGS) '-DVS_CUDA_HOME="."'
tools_record_cupti_recorder_so_CFLAGS = $(AM_CFLAGS) -fPIC
tools_record_cupti_recorder_so_LDADD =
tools_record_cupti_recorder_so_LDFLAGS = -Xcompiler -shared -Wl,-z,nodelete

EXTRA_DIST += tools/gpu
