# Builds, tests and installs the myplugin plugin.

# Where this machine has rota, if it is not on the usual paths.
-include local.mk

ROTA ?= rota
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g -Wall -Wextra

ask = $(or $(shell PKG_CONFIG_PATH="$$PKG_CONFIG_PATH:$(ROTA_PKG_CONFIG_PATH)" $(PKG_CONFIG) $1 rota), \
	$(error install rota with its header, or add its lib/pkgconfig to PKG_CONFIG_PATH))
PLUGINDIR ?= $(call ask,--variable=plugindir)

myplugin.so: myplugin.c
	$(CC) -shared -fPIC -fvisibility=hidden $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $^ \
		$(call ask,--cflags --libs) $(LDLIBS)

check: myplugin.so
	ROTA="$(ROTA)" sh check.sh

install: myplugin.so
	install -D -m 644 $< "$(DESTDIR)$(PLUGINDIR)/$<"

clean:
	rm -f myplugin.so

.PHONY: check install clean
