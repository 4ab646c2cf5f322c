libinternal_la_SOURCES += \
	src/analyze/compare/cause.c \
	src/analyze/compare/compare.c \
	src/analyze/compare/divergence.c \
	src/analyze/compare/gate.c \
	src/analyze/compare/history.c \
	src/analyze/compare/history.h \
	src/analyze/compare/history_steps.c \
	src/analyze/compare/pair_analysis.c \
	src/analyze/compare/pair_analysis.h \
	src/analyze/compare/pairing.c \
	src/analyze/compare/pairing.h \
	src/analyze/compare/same_conditions.c \
	src/analyze/compare/sides.c \
	src/analyze/compare/sides.h \
	src/analyze/compare/site_changes.c \
	src/analyze/compare/site_match.c \
	src/analyze/compare/site_totals.c \
	src/analyze/compare/site_totals.h \
	src/analyze/compare/verdict.c \
	src/analyze/compare/verdict.h
