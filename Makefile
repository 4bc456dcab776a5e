# make             build both programs into build/
# make deps        install the Debian or Ubuntu packages that are missing; may precede any target
# make run         start the daemon on its private Redis; ARGS='...' passes flags
# make test        see tests/tests.mk
# make install     with PREFIX, SYSCONFDIR and DESTDIR; also uninstall
# make dist, deb   a source tarball or a Debian package, in build/

VERSION := 0.1.0
BUILD   ?= build
CFLAGS  ?= -O2 -g

PREFIX     ?= /usr/local
SYSCONFDIR ?= $(if $(filter /usr /usr/local,$(PREFIX)),,$(PREFIX))/etc
BINDIR     ?= $(PREFIX)/bin
DATADIR    ?= $(PREFIX)/share
UNITDIR    ?= $(PREFIX)/lib/systemd/system

# Looked up when first needed, which is after `make deps`. SYSTEMD= builds without libsystemd.
SYSTEMD   ?= $(shell pkg-config --exists libsystemd && echo libsystemd)
LIBRARIES  = libevent libevent_openssl hiredis libconfig openssl libsodium $(SYSTEMD)
WARNINGS  := -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wformat=2 -Wundef -Wvla \
             -Wstrict-prototypes -Wmissing-prototypes -Wwrite-strings $(if $(WERROR),-Werror)

ALL_CPPFLAGS = -D_GNU_SOURCE -DLOCKBROKER_VERSION='"$(VERSION)"' -Isrc -I$(BUILD) \
               $(if $(SYSTEMD),-DHAVE_LIBSYSTEMD) \
               $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(LIBRARIES))) $(CPPFLAGS)
ALL_CFLAGS   = -std=c11 $(WARNINGS) $(CFLAGS)
ALL_LDLIBS   = -Wl,--as-needed $(shell pkg-config --libs $(LIBRARIES)) $(LDLIBS)

objects = $(patsubst %.c,$(BUILD)/%.o,$(1))
MAINS    := $(wildcard src/*/main.c)
SOURCES  := $(filter-out $(MAINS),$(wildcard src/*/*.c))
ARCHIVE  := $(BUILD)/liblockbroker.a
PROGRAMS := $(BUILD)/lockbrokerd $(BUILD)/lockbroker

.PHONY: all run clean deps install uninstall dist deb FORCE
.DELETE_ON_ERROR:

all: $(ARCHIVE) $(PROGRAMS)

$(BUILD)/lockbrokerd: $(BUILD)/src/daemon/main.o $(ARCHIVE)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(ALL_LDLIBS)

$(BUILD)/lockbroker: $(BUILD)/src/cli/main.o $(ARCHIVE)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(ALL_LDLIBS)

$(ARCHIVE): $(call objects,$(SOURCES))
	rm -f $@
	$(AR) qcs $@ $^

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/script.lua: lua/join.sh $(wildcard lua/*.lua)
	@mkdir -p $(@D)
	sh $< > $@

$(BUILD)/script.inc: $(BUILD)/script.lua
	od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g' > $@

$(BUILD)/src/redis/script.o: $(BUILD)/script.inc

# Changes only when libsystemd comes or goes.
$(BUILD)/systemd.choice: FORCE | have-build-packages
	@mkdir -p $(@D)
	@echo '$(SYSTEMD)' | cmp -s - $@ || echo '$(SYSTEMD)' > $@

$(BUILD)/src/daemon/systemd.o: $(BUILD)/systemd.choice

run: all
	$(BUILD)/lockbrokerd $(ARGS)

clean:
	rm -rf $(BUILD)

# Packages. Whatever is built waits for `deps` if that was asked for, so -j is safe.

PACKAGES = CC='$(CC)' sh conf/packages.sh

deps:
	@$(PACKAGES) install build run test $(filter test-full bench bench-scale deb lint fuzz,$(MAKECMDGOALS))

have-%-packages: FORCE $(filter deps,$(MAKECMDGOALS))
	@$(PACKAGES) check $*

$(call objects,$(SOURCES) $(MAINS)): | have-build-packages
$(call objects,$(wildcard tests/*/*.c)): | have-build-packages have-test-packages

# Installing

CONFIGURATION := $(SYSCONFDIR)/lockbroker/lockbrokerd.conf
UNITS         := $(notdir $(wildcard systemd/*))
MANUALS       := $(notdir $(wildcard docs/man/*))
manual_path    = $(DATADIR)/man/man$(subst .,,$(suffix $(1)))/$(1)
COMPLETION    := $(DATADIR)/bash-completion/completions/lockbroker

# Installs $(1) as $(2), with the paths in it changed to those of this installation.
define install_text
	sed -e 's|/usr/local/bin|$(BINDIR)|g' -e 's|/etc/lockbroker|$(SYSCONFDIR)/lockbroker|g' $(1) | \
	    install -D -m 644 /dev/stdin '$(DESTDIR)$(2)'

endef

install: all
	install -D -t '$(DESTDIR)$(BINDIR)' $(PROGRAMS)
	$(foreach unit,$(UNITS),$(call install_text,systemd/$(unit),$(UNITDIR)/$(unit)))
	$(foreach page,$(MANUALS),$(call install_text,docs/man/$(page),$(call manual_path,$(page))))
	install -D -m 644 conf/lockbroker.bash '$(DESTDIR)$(COMPLETION)'
	install -D -m 644 -t '$(DESTDIR)$(DATADIR)/lockbroker' conf/lockbrokerd.conf conf/alerts.yml
	install -D -m 644 -t '$(DESTDIR)$(DATADIR)/doc/lockbroker' README.md
	install -D -m 644 -t '$(DESTDIR)$(DATADIR)/doc/lockbroker/docs' docs/*.md
	install -D -m 644 -t '$(DESTDIR)$(DATADIR)/doc/lockbroker/docs/examples' docs/examples/*.*
	test -e '$(DESTDIR)$(CONFIGURATION)' || \
	    install -D -m 644 conf/lockbrokerd.conf '$(DESTDIR)$(CONFIGURATION)'

# Leaves the settings and the private Redis's data.
uninstall:
	rm -f $(foreach program,$(notdir $(PROGRAMS)),'$(DESTDIR)$(BINDIR)/$(program)')
	rm -f $(foreach unit,$(UNITS),'$(DESTDIR)$(UNITDIR)/$(unit)') '$(DESTDIR)$(COMPLETION)'
	rm -f $(foreach page,$(MANUALS),'$(DESTDIR)$(call manual_path,$(page))')
	rm -rf '$(DESTDIR)$(DATADIR)/lockbroker' '$(DESTDIR)$(DATADIR)/doc/lockbroker'

dist:
	@mkdir -p $(BUILD)
	git ls-files -z > $(BUILD)/dist.files
	tar --create --gzip --file $(BUILD)/lockbroker-$(VERSION).tar.gz --owner 0 --group 0 \
	    --transform 's|^|lockbroker-$(VERSION)/|S' --null --files-from $(BUILD)/dist.files

deb: have-build-packages have-deb-packages
	rm -rf $(BUILD)/deb/debian
	$(MAKE) install BUILD=$(BUILD)/deb DESTDIR=$(BUILD)/deb/debian/lockbroker \
	    PREFIX=/usr SYSCONFDIR=/etc UNITDIR=/lib/systemd/system SYSTEMD=libsystemd \
	    $(foreach name,CFLAGS CPPFLAGS LDFLAGS,$(name)="$$(dpkg-buildflags --get $(name))")
	sh conf/debian/pack.sh $(VERSION) $(BUILD)/deb $(BUILD)

include tests/tests.mk
-include $(patsubst %.c,$(BUILD)/%.d,$(SOURCES) $(MAINS))
