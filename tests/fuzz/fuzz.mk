# make fuzz DURATION=10m   fuzzes the way from bytes to parsed requests; needs clang
# The corpus grows in build/fuzz/corpus, and an input that fails is saved beside it.

FUZZ_DIRECTORY := $(BUILD)/fuzz
FUZZ_SOURCES   := tests/fuzz/request_fuzzer.c $(wildcard src/wire/*.c src/base/*.c)
FUZZ_SECONDS    = $(patsubst %s,%,$(patsubst %m,%*60,$(patsubst %h,%*3600,$(or $(DURATION),20s))))

.PHONY: fuzz

fuzz: $(FUZZ_DIRECTORY)/request-fuzzer
	@mkdir -p $(FUZZ_DIRECTORY)/corpus
	$< -max_total_time=$$(($(FUZZ_SECONDS))) -max_len=9000 -len_control=20 -verbosity=0 \
	    -print_final_stats=1 -dict=tests/fuzz/request.dict -artifact_prefix=$(FUZZ_DIRECTORY)/ \
	    $(FUZZ_DIRECTORY)/corpus

$(FUZZ_DIRECTORY)/request-fuzzer: $(FUZZ_SOURCES) $(wildcard src/*/*.h)
	@mkdir -p $(@D)
	clang $(ALL_CPPFLAGS) -UNDEBUG -std=c11 -O1 -g -fsanitize=fuzzer,address,undefined \
	    -fno-sanitize-recover=all -o $@ $(FUZZ_SOURCES) $(shell pkg-config --libs libsodium)
