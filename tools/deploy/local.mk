# What runs inside the user's process under `vramsim deploy`. allocator.cpp is compiled there; see
# tools/allocator-host/local.mk. The library is built as a program, which keeps exactly the name
# given.
deploydir = $(pkglibexecdir)/deploy
deploy_PROGRAMS = tools/deploy/libvramsim-deploy.so
live_sources = \
	tools/deploy/blocks.c \
	tools/deploy/device.c \
	tools/deploy/layout.c \
	tools/deploy/live.c \
	tools/deploy/live.h \
	tools/deploy/pending.c \
	tools/deploy/pools.c \
	tools/deploy/state.h \
	tools/deploy/streams.c
tools_deploy_libvramsim_deploy_so_SOURCES = $(live_sources) tools/deploy/install.c tools/deploy/install.h
tools_deploy_libvramsim_deploy_so_CFLAGS = $(AM_CFLAGS) -fPIC
tools_deploy_libvramsim_deploy_so_LDADD = libinternal.la
tools_deploy_libvramsim_deploy_so_LDFLAGS = -Xcompiler -shared -Wl,-soname,libvramsim-deploy.so \
	-Wl,--exclude-libs,ALL -Wl,-z,nodelete

deploy_DATA = tools/deploy/vramsim_deploy.py
EXTRA_DIST += tools/deploy/python/vramsim_deploy.py
CLEANFILES += $(deploy_DATA)

$(deploy_DATA): tools/deploy/python/vramsim_deploy.py
	$(AM_V_GEN)$(MKDIR_P) $(@D) && cp -f $(srcdir)/tools/deploy/python/vramsim_deploy.py $@
