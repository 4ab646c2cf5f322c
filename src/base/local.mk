libinternal_la_SOURCES += \
	src/base/arith.h \
	src/base/array.c \
	src/base/array.h \
	src/base/buffer.c \
	src/base/buffer.h \
	src/base/decompress.c \
	src/base/file.c \
	src/base/file.h \
	src/base/intern.c \
	src/base/intern.h \
	src/base/map.c \
	src/base/map.h \
	src/base/number.c \
	src/base/number.h \
	src/base/reader.c \
	src/base/reader.h \
	src/base/sha256.c \
	src/base/sha256.h \
	src/base/slab.c \
	src/base/slab.h \
	src/base/spans.c \
	src/base/spans.h \
	src/base/text.c \
	src/base/text.h \
	src/base/tree.c \
	src/base/tree.h
