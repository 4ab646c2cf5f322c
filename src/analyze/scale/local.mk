libinternal_la_SOURCES += \
	src/analyze/scale/growth.c \
	src/analyze/scale/growth.h \
	src/analyze/scale/largest.c \
	src/analyze/scale/matching.c \
	src/analyze/scale/matching.h \
	src/analyze/scale/predictor.c \
	src/analyze/scale/predictor.h \
	src/analyze/scale/recordings.c \
	src/analyze/scale/recordings.h \
	src/analyze/scale/scale.c \
	src/analyze/scale/size_law.c \
	src/analyze/scale/size_law.h
