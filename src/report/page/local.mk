libinternal_la_SOURCES += \
	src/report/page/assets.c \
	src/report/page/assets.h \
	src/report/page/axis.c \
	src/report/page/axis.h \
	src/report/page/bars.c \
	src/report/page/causes.c \
	src/report/page/finding.c \
	src/report/page/history.c \
	src/report/page/html.c \
	src/report/page/inside.c \
	src/report/page/live_memory.c \
	src/report/page/map.c \
	src/report/page/measured.c \
	src/report/page/names.c \
	src/report/page/opening.c \
	src/report/page/page.c \
	src/report/page/sections.h \
	src/report/page/subject.c \
	src/report/page/tables.c \
	src/report/page/template.c \
	src/report/page/template.h \
	src/report/page/timeline.c \
	src/report/page/trust.c \
	src/report/page/values.c \
	src/report/page/values.h

page_assets = \
	src/report/page/assets/bars.svg \
	src/report/page/assets/by-role.js \
	src/report/page/assets/causes.html \
	src/report/page/assets/change.html \
	src/report/page/assets/controls.js \
	src/report/page/assets/flame.html \
	src/report/page/assets/flame.js \
	src/report/page/assets/history.html \
	src/report/page/assets/history.svg \
	src/report/page/assets/inside.html \
	src/report/page/assets/keys.svg \
	src/report/page/assets/leaderboard.html \
	src/report/page/assets/live-data.html \
	src/report/page/assets/live-data.js \
	src/report/page/assets/live-difference.html \
	src/report/page/assets/live-memory.css \
	src/report/page/assets/live-memory.html \
	src/report/page/assets/live-memory.js \
	src/report/page/assets/main.js \
	src/report/page/assets/map.svg \
	src/report/page/assets/measured.html \
	src/report/page/assets/number.html \
	src/report/page/assets/overview.html \
	src/report/page/assets/page.css \
	src/report/page/assets/page.html \
	src/report/page/assets/parts.html \
	src/report/page/assets/peak.html \
	src/report/page/assets/plot.svg \
	src/report/page/assets/plots.css \
	src/report/page/assets/role-keys.html \
	src/report/page/assets/run.html \
	src/report/page/assets/runs.html \
	src/report/page/assets/samples.js \
	src/report/page/assets/scaling.html \
	src/report/page/assets/sides.html \
	src/report/page/assets/site.html \
	src/report/page/assets/support.html \
	src/report/page/assets/tag.svg \
	src/report/page/assets/timeline.html \
	src/report/page/assets/timeline.js \
	src/report/page/assets/timeline.svg \
	src/report/page/assets/tips.js \
	src/report/page/assets/x-axis.svg \
	src/report/page/assets/y-axis.svg \
	src/report/page/assets/zoom.js

EXTRA_DIST += $(page_assets) src/report/page/embed.sh
BUILT_SOURCES += generated/report-assets.inc
CLEANFILES += generated/report-assets.inc

generated/report-assets.inc: $(page_assets) src/report/page/embed.sh
	$(AM_V_GEN)$(MKDIR_P) generated && \
	(cd $(srcdir) && $(SHELL) src/report/page/embed.sh $(page_assets)) >$@.tmp && mv $@.tmp $@

# For a build that names its target, and so does not make BUILT_SOURCES first.
src/report/page/assets.lo: generated/report-assets.inc
