libinternal_la_SOURCES += \
	src/analyze/recommend/peers.c \
	src/analyze/recommend/peers.h \
	src/analyze/recommend/ranking.c \
	src/analyze/recommend/ranking.h \
	src/analyze/recommend/recommend.c \
	src/analyze/recommend/recommend.h \
	src/analyze/recommend/search_space.c \
	src/analyze/recommend/search_space.h \
	src/analyze/recommend/trial.c \
	src/analyze/recommend/trial.h \
	src/analyze/recommend/tune.c
