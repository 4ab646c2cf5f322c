libinternal_la_SOURCES += \
	src/model/claims.c \
	src/model/claims.h \
	src/model/details.h \
	src/model/live_memory.h \
	src/model/measured.h \
	src/model/notes.c \
	src/model/notes.h \
	src/model/policy_name.c \
	src/model/policy_name.h \
	src/model/ranks.c \
	src/model/ranks.h \
	src/model/run.c \
	src/model/run.h \
	src/model/workload.c \
	src/model/workload.h
