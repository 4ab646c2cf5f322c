allocatorhostdir = $(pkglibexecdir)/allocator-host
allocatorhost_PROGRAMS = tools/allocator-host/allocator-host
tools_allocator_host_allocator_host_SOURCES = \
	tools/allocator-host/host.h \
	tools/allocator-host/lanes.c \
	tools/allocator-host/load.c \
	tools/allocator-host/main.c \
	tools/allocator-host/pluggable.c \
	tools/allocator-host/static_runtime.c \
	tools/allocator-host/timing.c \
	tools/allocator-host/torch.c \
	tools/allocator-host/torch_start.c
tools_allocator_host_allocator_host_LDADD = libinternal.la -lm
# ASan can pass a hosted binary's C++ exceptions on only if the C++ library was there from the start.
if SANITIZED
tools_allocator_host_allocator_host_LDFLAGS = -Wl,--no-as-needed,-lstdc++
endif

# All that compiling a bridge needs, gathered in one folder.
torchbridgedir = $(allocatorhostdir)/torch-bridge
torch_bridge = tools/allocator-host/torch-bridge
torch_bridge_sources = \
	tools/allocator-host/bridge/bridge.cpp \
	tools/allocator-host/bridge/bridge.h \
	tools/allocator-host/bridge/build-bridge \
	tools/allocator-host/bridge/thc.h \
	tools/deploy/allocator.cpp \
	tools/deploy/gpu.hpp \
	tools/deploy/install.h \
	tools/deploy/live.h \
	tools/deploy/statistics.hpp \
	src/include/vramsim/error.h \
	tools/virtual-driver/include/cuda.h \
	tools/virtual-driver/include/cuda_runtime.h \
	tools/virtual-driver/include/cuda_runtime_api.h
torchbridge_SCRIPTS = $(torch_bridge)/build-bridge
torchbridge_DATA = \
	$(torch_bridge)/allocator.cpp \
	$(torch_bridge)/bridge.cpp \
	$(torch_bridge)/bridge.h \
	$(torch_bridge)/cuda.h \
	$(torch_bridge)/cuda_runtime.h \
	$(torch_bridge)/cuda_runtime_api.h \
	$(torch_bridge)/gpu.hpp \
	$(torch_bridge)/install.h \
	$(torch_bridge)/live.h \
	$(torch_bridge)/statistics.hpp \
	$(torch_bridge)/thc.h
torchbridgeincludedir = $(torchbridgedir)/vramsim
torchbridgeinclude_DATA = $(torch_bridge)/vramsim/error.h
torch_bridge_files = $(torchbridge_SCRIPTS) $(torchbridge_DATA) $(torchbridgeinclude_DATA)
EXTRA_DIST += $(torch_bridge_sources)
CLEANFILES += $(torch_bridge_files)

$(torch_bridge_files): $(torch_bridge_sources)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && for file in $^; do \
		case $$file in */$(@F)) cp -f "$$file" $@ ;; esac; done

fetchtorchdir = $(bindir)
dist_fetchtorch_SCRIPTS = tools/vramsim-fetch-torch
