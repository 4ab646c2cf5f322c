libinternal_la_SOURCES += \
	src/report/answers/answers.h \
	src/report/answers/explain.c \
	src/report/answers/explain_advice.c \
	src/report/answers/explain_best_case.c \
	src/report/answers/explain_finding.c \
	src/report/answers/explain_growth.c \
	src/report/answers/explain_json.c \
	src/report/answers/explain_stacks.c \
	src/report/answers/explain_verdict.c \
	src/report/answers/fit.c \
	src/report/answers/job.c \
	src/report/answers/leaderboard.c \
	src/report/answers/message.c \
	src/report/answers/message.h \
	src/report/answers/message_finding.c \
	src/report/answers/phrases.c \
	src/report/answers/scale.c \
	src/report/answers/scale_plot.c \
	src/report/answers/tune.c
