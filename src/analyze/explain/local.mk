libinternal_la_SOURCES += \
	src/analyze/explain/advice.c \
	src/analyze/explain/best_case.c \
	src/analyze/explain/breakdown.c \
	src/analyze/explain/diagnosis.c \
	src/analyze/explain/explain.c \
	src/analyze/explain/explain.h \
	src/analyze/explain/growth.c \
	src/analyze/explain/holders.c \
	src/analyze/explain/message.c \
	src/analyze/explain/message.h \
	src/analyze/explain/moment.c \
	src/analyze/explain/names.c \
	src/analyze/explain/outline.c \
	src/analyze/explain/paged.c \
	src/analyze/explain/state.h
