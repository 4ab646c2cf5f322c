libinternal_la_SOURCES += \
	src/report/csv.c \
	src/report/document.c \
	src/report/document.h \
	src/report/markdown.c \
	src/report/terminal.c \
	src/report/view_checks.c \
	src/report/view_files.c \
	src/report/view_gpu_checks.c \
	src/report/view_info.c \
	src/report/view_measured.c \
	src/report/view_policies.c \
	src/report/view_runs.c \
	src/report/view_sites.c \
	src/report/views.h
