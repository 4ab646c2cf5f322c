include_HEADERS = src/include/vramsim.h
pkginclude_HEADERS = \
	src/include/vramsim/batch.h \
	src/include/vramsim/compare.h \
	src/include/vramsim/convert.h \
	src/include/vramsim/details.h \
	src/include/vramsim/device.h \
	src/include/vramsim/document.h \
	src/include/vramsim/error.h \
	src/include/vramsim/explain.h \
	src/include/vramsim/fit.h \
	src/include/vramsim/gate.h \
	src/include/vramsim/history.h \
	src/include/vramsim/host.h \
	src/include/vramsim/job.h \
	src/include/vramsim/info.h \
	src/include/vramsim/leaderboard.h \
	src/include/vramsim/message.h \
	src/include/vramsim/policy.h \
	src/include/vramsim/profile.h \
	src/include/vramsim/program.h \
	src/include/vramsim/replay.h \
	src/include/vramsim/scale.h \
	src/include/vramsim/site.h \
	src/include/vramsim/size.h \
	src/include/vramsim/store.h \
	src/include/vramsim/trace.h \
	src/include/vramsim/tune.h \
	src/include/vramsim/validate.h \
	src/include/vramsim/workers.h
