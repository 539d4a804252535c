AC_PREREQ([2.69])
AC_INIT([rota], [0.1.0])

# After each of its checks Autoconf removes "core", meaning a core dump. Here that is a folder, in
# the build folder too. No setting turns this off, and the failure would print an error for every
# check and leave conftest files behind.
rm () {
    for rm_name; do
        shift
        test "$rm_name" = core || set -- "$[@]" "$rm_name"
    done
    command rm "$[@]"
}

AC_CONFIG_SRCDIR([core/include/rota/rota.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_REQUIRE_AUX_FILE([tap-driver.sh])

AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_AWK
AC_PROG_SED
AC_SYS_LARGEFILE
AM_PROG_AR
LT_INIT([disable-static dlopen])
PKG_PROG_PKG_CONFIG
PKG_INSTALLDIR

AC_SEARCH_LIBS([dlopen], [dl])
PKG_CHECK_MODULES([GLIB], [glib-2.0 >= 2.72])
PKG_CHECK_MODULES([DAEMON], [gio-unix-2.0 >= 2.72 jansson >= 2.13 yaml-0.1 sqlite3 >= 3.35])
PKG_CHECK_MODULES([CRYPTO], [libcrypto >= 1.1.1])

dnl ROTA_OPTIONAL(NAME, PKG-CONFIG-MODULE, FEATURE)
dnl A library that is used if it is found. --with-NAME insists on it, and --without-NAME ignores it.
dnl Sets NAME_CFLAGS, NAME_LIBS and the conditional WITH_NAME in capitals, and $summary_NAME.
AC_DEFUN([ROTA_OPTIONAL], [
    AC_ARG_WITH([$1], [AS_HELP_STRING([--without-$1], [leave out $3])])
    AS_IF([test "$with_$1" = no], [summary_$1="no (--without-$1)"],
        [PKG_CHECK_MODULES(m4_toupper([$1]), [$2], [summary_$1=yes],
            [summary_$1="no (needs $2)"
             AS_IF([test -n "$with_$1"], [AC_MSG_ERROR([--with-$1 needs $2])])])])
    AM_CONDITIONAL(m4_toupper([WITH_$1]), [test "$summary_$1" = yes])])

ROTA_OPTIONAL([curl], [libcurl >= 7.81], [the http and mail plugins])
ROTA_OPTIONAL([ical], [libical >= 3.0 libical < 3.99], [the ical plugin])
ROTA_OPTIONAL([microhttpd], [libmicrohttpd >= 0.9.75], [the dashboard, the API and the metrics])
ROTA_OPTIONAL([postgres], [libpq >= 12], [clusters])

AC_CHECK_PROG([summary_man], [scdoc], [yes], [no (needs scdoc)])
AM_CONDITIONAL([WITH_MAN_PAGES], [test "$summary_man" = yes])

# Only `make bench` uses these two.
AC_CHECK_HEADER([uv.h])
AC_CHECK_HEADER([ev.h])
AM_CONDITIONAL([HAVE_LIBUV], [test "$ac_cv_header_uv_h" = yes])
AM_CONDITIONAL([HAVE_LIBEV], [test "$ac_cv_header_ev_h" = yes])

# systemd looks below both /usr and /usr/local, and a private prefix must stay private.
AC_ARG_WITH([systemdsystemunitdir],
    [AS_HELP_STRING([--with-systemdsystemunitdir=DIR],
        [where the systemd unit goes, or "no" @<:@PREFIX/lib/systemd/system@:>@])],
    [], [with_systemdsystemunitdir=yes])
AS_IF([test "$with_systemdsystemunitdir" = yes],
    [with_systemdsystemunitdir='${prefix}/lib/systemd/system'])
AC_SUBST([systemdsystemunitdir], [$with_systemdsystemunitdir])
AM_CONDITIONAL([WITH_SYSTEMD_UNIT], [test "$with_systemdsystemunitdir" != no])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])

AC_CONFIG_FILES([Makefile core/rota.pc rota-uninstalled.pc:core/rota-uninstalled.pc.in])
AC_OUTPUT

eval "summary_file=\"$sysconfdir/rota/rota.yaml\" summary_state=\"$localstatedir/lib/rota\""
eval "summary_unit=\"$systemdsystemunitdir\""
AC_MSG_RESULT([
rota $VERSION
  compiler                $CC $CFLAGS
  prefix                  $prefix
  system's file           $summary_file
  system's state          $summary_state
  systemd unit            $summary_unit
  http and mail plugins   $summary_curl
  ical plugin             $summary_ical
  dashboard and metrics   $summary_microhttpd
  clusters                $summary_postgres
  man pages               $summary_man
])
