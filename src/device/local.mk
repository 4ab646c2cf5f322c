libinternal_la_SOURCES += \
	src/device/address_space.c \
	src/device/address_space.h \
	src/device/cuda/api.c \
	src/device/cuda/api.h \
	src/device/cuda/backend.c \
	src/device/cuda/backend.h \
	src/device/cuda/calibrate.c \
	src/device/cuda/calibrate.h \
	src/device/cuda/card.c \
	src/device/cuda/card.h \
	src/device/cuda/pattern.c \
	src/device/cuda/pattern.h \
	src/device/driver.c \
	src/device/driver.h \
	src/device/profile.c \
	src/device/profile.h \
	src/device/sim.c \
	src/device/sim.h

