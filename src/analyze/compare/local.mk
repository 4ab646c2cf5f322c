libinternal_la_SOURCES += \
	src/analyze/compare/cause.c \
	src/analyze/compare/census.c \
	src/analyze/compare/census.h \
	src/analyze/compare/compare.c \
	src/analyze/compare/divergence.c \
	src/analyze/compare/gate.c \
	src/analyze/compare/history.c \
	src/analyze/compare/inquest.c \
	src/analyze/compare/inquest.h \
	src/analyze/compare/judge.c \
	src/analyze/compare/judge.h \
	src/analyze/compare/pairing.c \
	src/analyze/compare/pairing.h \
	src/analyze/compare/site_changes.c \
	src/analyze/compare/terms.c \
	src/analyze/compare/site_match.c
