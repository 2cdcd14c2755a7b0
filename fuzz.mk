# make fuzz   runs each libFuzzer target in tests/fuzz for FUZZ_SECONDS, under ASan and UBSan
# make fuzz-corpus, fuzz-config, fuzz-documents, fuzz-gazetteer, fuzz-safetensors, fuzz-tokenizer,
#      fuzz-words   one of them
# An input that fails is saved in build/fuzz; give its path to build/fuzz/NAME to repeat it.

FUZZ_CC ?= clang
FUZZ_SECONDS ?= 60
FUZZ := $(BUILD)/fuzz
FUZZ_SOURCES := $(sort $(wildcard tests/fuzz/*.c))
FUZZ_RUNS := $(FUZZ_SOURCES:tests/fuzz/%.c=fuzz-%)
FUZZ_FLAGS := -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all
FUZZED := $(wildcard src/base/*.c src/data/*.c src/text/*.c) src/store/safetensors.c
FUZZED_OBJECTS := $(FUZZED:%.c=$(FUZZ)/%.o)

.PHONY: fuzz $(FUZZ_RUNS)

fuzz: $(FUZZ_RUNS)

$(FUZZ)/%.o: %.c fuzz.mk
	@mkdir -p $(@D)
	$(FUZZ_CC) $(LANGUAGE) $(WARNINGS) $(FUZZ_FLAGS) \
		-fsanitize=fuzzer-no-link -MMD -MP -c -o $@ $<

$(FUZZ_RUNS:fuzz-%=$(FUZZ)/%): $(FUZZ)/%: $(FUZZ)/tests/fuzz/%.o $(FUZZED_OBJECTS)
	$(FUZZ_CC) $(FUZZ_FLAGS) -fsanitize=fuzzer -o $@ $^ $(LDLIBS)

LONGEST := 2048
fuzz-tokenizer: LONGEST := 4096
fuzz-corpus: MORE_SEEDS := tests/fixtures/exports

$(FUZZ_RUNS): fuzz-%: $(FUZZ)/%
	@mkdir -p $(FUZZ)/found/$*
	$< -max_total_time=$(FUZZ_SECONDS) -max_len=$(LONGEST) -timeout=10 -verbosity=0 -print_final_stats=1 \
		-artifact_prefix=$(FUZZ)/$*- $(FUZZ)/found/$* tests/fuzz/seeds/$* $(MORE_SEEDS)

-include $(patsubst %.c,$(FUZZ)/%.d,$(FUZZED) $(FUZZ_SOURCES))
