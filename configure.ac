AC_PREREQ([2.69])
AC_INIT([vramsim], [0.1.0])
AC_CONFIG_SRCDIR([src/include/vramsim.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([m4])
AC_REQUIRE_AUX_FILE([tap-driver.sh])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_AWK
AC_SYS_LARGEFILE
AM_PROG_AR
LT_INIT([disable-static dlopen])

m4_ifndef([PKG_CHECK_MODULES], [m4_fatal([pkg-config is missing; run tools/setup to install it])])
PKG_CHECK_MODULES([DEPENDENCIES], [jansson >= 2.11 sqlite3 >= 3.24 zlib libzstd >= 1.4], [],
    [AC_MSG_ERROR([$DEPENDENCIES_PKG_ERRORS

Run tools/setup to install what is missing.])])
PKG_INSTALLDIR
AC_SEARCH_LIBS([dlopen], [dl])
AC_SEARCH_LIBS([pthread_create], [pthread])
AC_SEARCH_LIBS([fmin], [m])

WARNING_CFLAGS="-Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wstrict-prototypes -Wundef -Wvla"
WARNING_CFLAGS="$WARNING_CFLAGS -Wmissing-prototypes -Wno-missing-field-initializers"
AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])],
    [], [enable_werror=no])
AS_IF([test "$enable_werror" = yes], [WARNING_CFLAGS="$WARNING_CFLAGS -Werror"])
AC_SUBST([WARNING_CFLAGS])

AC_ARG_ENABLE([sanitizers],
    [AS_HELP_STRING([--enable-sanitizers=LIST], [build with -fsanitize=LIST (address,undefined)])],
    [], [enable_sanitizers=no])
AS_IF([test "$enable_sanitizers" = yes], [enable_sanitizers=address,undefined])
AS_IF([test "$enable_sanitizers" != no],
    [SANITIZER_FLAGS="-fsanitize=$enable_sanitizers -fno-sanitize-recover=all -fno-omit-frame-pointer"])
AC_SUBST([SANITIZER_FLAGS])

AC_CONFIG_FILES([Makefile vramsim.pc:src/vramsim.pc.in])
AC_OUTPUT

AC_MSG_NOTICE([vramsim $VERSION
  prefix:      $prefix
  compiler:    $CC $CFLAGS
  sanitizers:  $enable_sanitizers])
