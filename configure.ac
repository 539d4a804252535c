AC_PREREQ([2.69])
AC_INIT([rota], [0.1.0])

# After each of its checks Autoconf removes "core", meaning a core dump. Here that is a folder.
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
PKG_CHECK_MODULES([DAEMON], [gio-unix-2.0 >= 2.72 json-glib-1.0 >= 1.6 yaml-0.1 sqlite3 >= 3.35])

AC_ARG_WITH([curl],
    [AS_HELP_STRING([--without-curl], [leave out the http and mail plugins])],
    [], [with_curl=auto])
AS_IF([test "$with_curl" != no],
    [PKG_CHECK_MODULES([CURL], [libcurl >= 7.81], [with_curl=yes],
        [AS_IF([test "$with_curl" = yes], [AC_MSG_ERROR([$CURL_PKG_ERRORS])], [with_curl=no])])])
AM_CONDITIONAL([WITH_CURL], [test "$with_curl" = yes])

AC_ARG_WITH([microhttpd],
    [AS_HELP_STRING([--without-microhttpd], [leave out the dashboard, the API and the metrics])],
    [], [with_microhttpd=auto])
AS_IF([test "$with_microhttpd" != no],
    [PKG_CHECK_MODULES([MICROHTTPD], [libmicrohttpd >= 0.9.75], [with_microhttpd=yes],
        [AS_IF([test "$with_microhttpd" = yes],
            [AC_MSG_ERROR([$MICROHTTPD_PKG_ERRORS])], [with_microhttpd=no])])])
AM_CONDITIONAL([WITH_MICROHTTPD], [test "$with_microhttpd" = yes])

AC_ARG_WITH([postgres],
    [AS_HELP_STRING([--without-postgres], [leave out clusters, which need libpq])],
    [], [with_postgres=auto])
AS_IF([test "$with_postgres" != no],
    [PKG_CHECK_MODULES([POSTGRES], [libpq >= 12], [with_postgres=yes],
        [AS_IF([test "$with_postgres" = yes], [AC_MSG_ERROR([$POSTGRES_PKG_ERRORS])],
            [with_postgres=no])])])
AM_CONDITIONAL([WITH_POSTGRES], [test "$with_postgres" = yes])

AC_CHECK_PROG([with_man_pages], [scdoc], [yes], [no])
AM_CONDITIONAL([WITH_MAN_PAGES], [test "$with_man_pages" = yes])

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

AC_MSG_RESULT([
rota $VERSION
  prefix                  $prefix
  http and mail plugins   $with_curl
  dashboard and metrics   $with_microhttpd
  clusters                $with_postgres
  man pages               $with_man_pages
])
