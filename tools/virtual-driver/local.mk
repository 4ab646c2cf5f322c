# One library holds every function. The other names that clients load are empty libraries that
# depend on it. It is built as a program, which keeps exactly the name given.
virtualdriverdir = $(pkglibexecdir)/virtual-driver
virtualdriver_PROGRAMS = tools/virtual-driver/libcuda.so.1
tools_virtual_driver_libcuda_so_1_SOURCES = \
	tools/virtual-driver/contents.c \
	tools/virtual-driver/control.h \
	tools/virtual-driver/device.c \
	tools/virtual-driver/kernels.c \
	tools/virtual-driver/memory.c \
	tools/virtual-driver/nvml.c \
	tools/virtual-driver/pool.c \
	tools/virtual-driver/runtime.c \
	tools/virtual-driver/state.c \
	tools/virtual-driver/state.h \
	tools/virtual-driver/streams.c \
	tools/virtual-driver/unsimulated.c
tools_virtual_driver_libcuda_so_1_CFLAGS = $(AM_CFLAGS) -fPIC
tools_virtual_driver_libcuda_so_1_LDADD = libinternal.la
tools_virtual_driver_libcuda_so_1_LDFLAGS = -Xcompiler -shared -Wl,-soname,libcuda.so.1 \
	-Wl,-Bsymbolic -Wl,--exclude-libs,ALL -Wl,-z,nodelete

virtualdriver_DATA = \
	tools/virtual-driver/libcuda.so \
	tools/virtual-driver/libcudart.so.11.0 \
	tools/virtual-driver/libcudart.so.12 \
	tools/virtual-driver/libcudart.so.13 \
	tools/virtual-driver/libnvidia-ml.so.1
CLEANFILES += $(virtualdriver_DATA)

# They depend on it by path, since by name they would get the real driver where that is loaded. The
# linker takes the path from the soname of this stub.
driver_by_path = tools/virtual-driver/by-path.so
CLEANFILES += $(driver_by_path)
$(driver_by_path): tools/virtual-driver/libcuda.so.1
	$(AM_V_CCLD)$(CC) $(LDFLAGS) -shared -o $@ -Wl,-soname,'$$ORIGIN/libcuda.so.1' -x c /dev/null

# Clients ask for a symbol version that is named after the file.
$(virtualdriver_DATA): $(driver_by_path)
	$(AM_V_CCLD)$(CC) $(LDFLAGS) -shared -o $@ -Wl,-soname,$(@F) -Wl,--default-symver \
		-Wl,--no-as-needed $(driver_by_path)

include tools/allocator-host/local.mk
