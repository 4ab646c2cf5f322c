libinternal_la_SOURCES += \
	src/import/format.h \
	src/import/open.c \
	src/import/pickle.c \
	src/import/snapshot/convert.c \
	src/import/snapshot/early_blocks.c \
	src/import/snapshot/extras.c \
	src/import/snapshot/extras.h \
	src/import/snapshot/final_state.c \
	src/import/snapshot/pools.c \
	src/import/snapshot/recording.h \
	src/import/snapshot/releases.c \
	src/import/snapshot/requests.c \
	src/import/snapshot/settings.c \
	src/import/snapshot/start.c \
	src/import/snapshot/values.c \
	src/import/snapshot/values.h
