libinternal_la_SOURCES += \
	src/report/changes/changes.h \
	src/report/changes/comparison.c \
	src/report/changes/comparison_cause.c \
	src/report/changes/comparison_finding.c \
	src/report/changes/comparison_json.c \
	src/report/changes/comparison_tap.c \
	src/report/changes/figures.c \
	src/report/changes/history_view.c \
	src/report/changes/naming.c
