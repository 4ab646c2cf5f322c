libinternal_la_SOURCES += \
	policies/blocks/block.c \
	policies/blocks/block.h \
	policies/blocks/free_set.c \
	policies/blocks/free_set.h
