libinternal_la_SOURCES += \
	src/device/address_space.c \
	src/device/address_space.h \
	src/device/driver.c \
	src/device/driver.h \
	src/device/profile.c \
	src/device/profile.h \
	src/device/sim.c \
	src/device/sim.h
