VERSION := 0.1.0
BUILD   ?= build
CFLAGS  ?= -O2 -g

LIBRARIES := libevent libevent_openssl hiredis libconfig openssl libsodium
WARNINGS  := -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wformat=2 -Wundef -Wvla \
             -Wstrict-prototypes -Wmissing-prototypes -Wwrite-strings $(if $(WERROR),-Werror)

ALL_CPPFLAGS = -D_GNU_SOURCE -DLOCKBROKER_VERSION='"$(VERSION)"' -Isrc -I$(BUILD) \
               $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(LIBRARIES))) $(CPPFLAGS)
ALL_CFLAGS   = -std=c11 $(WARNINGS) $(CFLAGS)
ALL_LDLIBS   = -Wl,--as-needed $(shell pkg-config --libs $(LIBRARIES)) $(LDLIBS)

objects = $(patsubst %.c,$(BUILD)/%.o,$(1))
MAINS   := $(wildcard src/*/main.c)
SOURCES := $(filter-out $(MAINS),$(wildcard src/*/*.c))
ARCHIVE := $(BUILD)/liblockbroker.a
DAEMON_PARTS := $(shell grep -hE '^struct [a-z]+ .(redis|core|server)_new' $(SOURCES) | wc -l)
PROGRAMS := $(if $(filter 3,$(DAEMON_PARTS)),$(BUILD)/lockbrokerd) \
            $(if $(wildcard src/cli/main.c),$(BUILD)/lockbroker)

# Each part may use only the parts before it.
LUA := $(patsubst %,lua/%.lua,batch holder queue mail lock unlock renew inspect plain dispatch)

.PHONY: all clean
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

$(BUILD)/script.lua: $(LUA)
	@mkdir -p $(@D)
	cat $^ > $@

$(BUILD)/script.inc: $(BUILD)/script.lua
	od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g' > $@

$(BUILD)/src/redis/script.o: $(BUILD)/script.inc

clean:
	rm -rf $(BUILD)

-include $(wildcard tests/tests.mk)
-include $(patsubst %.c,$(BUILD)/%.d,$(SOURCES) $(MAINS))
