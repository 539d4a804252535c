# The whole build. Each folder adds its part in a fragment of its own.

ACLOCAL_AMFLAGS = -I m4

WARNINGS = -Wall -Wextra -Wshadow -Wformat=2 -Wmissing-prototypes -Wstrict-prototypes -Wundef
AM_CPPFLAGS = -D_GNU_SOURCE -DG_LOG_DOMAIN=\"rota\" \
	-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_72 -DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_72 \
	-DSYSCONFDIR=\"$(sysconfdir)\" -DLOCALSTATEDIR=\"$(localstatedir)\" \
	-I$(srcdir)/core/include -I$(srcdir)/core $(GLIB_CFLAGS) $(DAEMON_CFLAGS)
# Nothing replaces rota's own functions at run time, so the compiler may inline them.
AM_CFLAGS = -std=gnu11 -pthread -fno-semantic-interposition $(WARNINGS) -Wconversion $(WERROR)

# To start libtool takes as long as to compile a small file.
LTCOMPILE = $(srcdir)/core/compile-pic.sh $(COMPILE)

# librota finds both folders relative to itself, so an installed tree may be moved.
helperdir = $(libdir)/rota
plugindir = $(libdir)/rota/plugins

bin_PROGRAMS =
helper_PROGRAMS =
noinst_PROGRAMS =
check_PROGRAMS =
lib_LTLIBRARIES =
helper_LTLIBRARIES =
plugin_LTLIBRARIES =
noinst_LTLIBRARIES =
check_LTLIBRARIES =
BUILT_SOURCES =
CLEANFILES =
TESTS =
EXTRA_DIST = LICENSE NEWS core/compile-pic.sh contrib/quickstart

# A recipe that writes each of its prerequisites as a row of C: { "name", "text" },
FILES_AS_C = $(AM_V_GEN)for file in $^; do \
		echo "{ \"$$(basename "$$file")\","; $(SED) 's/[\\"?]/\\&/g; s/.*/"&\\n"/' "$$file"; echo '},'; \
	done >$@.new && mv $@.new $@

include core/Makefile-core.am
include plugins/Makefile-plugins.am
include conf/Makefile-conf.am
include contrib/Makefile-authors.am
include contrib/Makefile-packages.am
include docs/Makefile-docs.am
include tests/Makefile-tests.am

# The dynamic linker finds a new library in /usr/local/lib only through its cache.
LDCONFIG_IF_ROOT = if test -z "$(DESTDIR)" && test "$$(id -u)" = 0; then \
	PATH="$$PATH:/sbin" ldconfig || :; fi

install-exec-hook:
	$(LDCONFIG_IF_ROOT)

INSTALL_FOLDERS = '$(bindir)' '$(plugindir)' '$(helperdir)' '$(pkgconfigdir)' '$(pkgincludedir)' \
	'$(pkgdatadir)' '$(exampledir)' '$(mandir)'/man1 '$(mandir)'/man3 '$(mandir)'/man5 \
	'$(bashcompletiondir)' '$(zshcompletiondir)' '$(systemdsystemunitdir)'

# Removes the folders below the prefix that are now empty, but for those that every system has.
uninstall-hook:
	for folder in $(INSTALL_FOLDERS); do \
		while case $$folder in \
			/usr/local/bin | /usr/local/include | /usr/local/lib | /usr/local/share/man) false ;; \
			'$(prefix:/=)'/?*) rmdir "$(DESTDIR)$$folder" 2>/dev/null ;; \
			*) false ;; \
		esac; do folder=$${folder%/*}; done; \
	done
	$(LDCONFIG_IF_ROOT)

# What .ci/lint hands to clang-tidy.
print-cppflags:
	@printf '%s\n' $(DEFS) $(AM_CPPFLAGS) $(CURL_CFLAGS) $(MICROHTTPD_CFLAGS) \
		$(POSTGRES_CFLAGS) -I$(srcdir)/tests -I$(abs_builddir)

.PHONY: print-cppflags
