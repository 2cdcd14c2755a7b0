# make            build/exner
# make test       the test suite (no network, no data)
# make sanitize   the same under AddressSanitizer and UBSan
# make lint       warnings as errors, clang-format, clang-tidy, shellcheck, ruff, mypy
# `scripts/quickstart setup` installs what these need.

BUILD ?= build
CFLAGS ?= -O3 -g
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wvla

HDF5 := $(shell pkg-config --exists hdf5-serial && echo hdf5-serial || echo hdf5)
PACKAGES := $(HDF5) libutf8proc jansson inih zlib libcurl libcrypto

# Debian picks among its OpenBLAS builds at run time and prefers the pthread one, whose threads
# fight OpenMP's. Link to the OpenMP build by its own path where it exists.
OPENBLAS_DIR := $(wildcard /usr/lib/$(shell $(CC) -dumpmachine)/openblas-openmp)
OPENBLAS := $(if $(OPENBLAS_DIR),$(OPENBLAS_DIR)/pkgconfig/openblas.pc,openblas)
RPATH := $(OPENBLAS_DIR:%=-Wl,-rpath,%)

INCLUDES := -Isrc $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(PACKAGES) $(OPENBLAS)))
LANGUAGE := -std=c11 -D_GNU_SOURCE -fopenmp $(INCLUDES)
# These let loops vectorise and use FMA. Unlike -ffast-math they keep NaN and infinity.
MATH := -fno-math-errno -fno-trapping-math -ffp-contract=fast
LDLIBS := $(shell pkg-config --libs $(PACKAGES) $(OPENBLAS)) $(RPATH) -lm

SOURCES := $(sort $(wildcard src/*/*.c src/*/*/*.c))
CLI_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(filter src/cli/%,$(SOURCES)))
CORE_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(filter-out src/cli/%,$(SOURCES)))
TEST_SOURCES := $(sort $(wildcard tests/*.c))
TESTS := $(patsubst %.c,$(BUILD)/%,$(filter tests/test_%,$(TEST_SOURCES)))
TEST_SUPPORT := $(patsubst %.c,$(BUILD)/%.o,$(filter-out tests/test_%,$(TEST_SOURCES)))

.PHONY: all test sanitize lint format clean
.SECONDARY:

all: $(BUILD)/exner

$(BUILD)/exner: $(CLI_OBJECTS) $(CORE_OBJECTS)
	$(CC) $(CFLAGS) -fopenmp $(LDFLAGS) -o $@ $^ $(LDLIBS)

ifneq ($(filter x86_64-%,$(shell $(CC) -dumpmachine)),)
$(BUILD)/src/nn/cpu/kernels_avx2.o: TARGET := -mavx2 -mfma
endif

$(BUILD)/src/%.o: src/%.c Makefile
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(MATH) $(TARGET) $(WARNINGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/tests/%.o: tests/%.c Makefile
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) -Wall $(CFLAGS) -O1 -MMD -MP -c -o $@ $<

$(BUILD)/tests/test_%: $(BUILD)/tests/test_%.o $(TEST_SUPPORT) $(CORE_OBJECTS)
	$(CC) $(CFLAGS) -fopenmp $(LDFLAGS) -o $@ $^ $(LDLIBS) -lcmocka

test: $(BUILD)/exner $(TESTS)
	@status=0; for test in $(TESTS); do EXNER=$(BUILD)/exner $$test || status=1; done; exit $$status

sanitize:
	$(MAKE) test BUILD=$(BUILD)/sanitize \
		CFLAGS="-O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all"

C_FILES := $(SOURCES) $(TEST_SOURCES) $(wildcard src/*/*.h src/*/*/*.h tests/*.h)
SHELL_SCRIPTS := .ci/run $(filter-out %.py %/__pycache__,$(wildcard scripts/*))
LINTERS := $(BUILD)/linters/bin

$(LINTERS)/ruff:
	python3 -m venv $(BUILD)/linters
	$(LINTERS)/pip install --quiet ruff==0.17.8 mypy==2.5.0

lint: $(LINTERS)/ruff
	$(MAKE) -s -j"$$(nproc)" BUILD=$(BUILD)/strict CFLAGS="-O2 -Werror"
	clang-format --dry-run --Werror $(C_FILES)
	printf '%s\n' $(SOURCES) $(TEST_SOURCES) | xargs -P "$$(nproc)" -I {} \
		clang-tidy --quiet {} -- $(LANGUAGE) -march=native
	shellcheck $(SHELL_SCRIPTS)
	$(LINTERS)/ruff check scripts
	$(LINTERS)/ruff format --check scripts
	$(LINTERS)/mypy scripts

format: $(LINTERS)/ruff
	clang-format -i $(C_FILES)
	$(LINTERS)/ruff format scripts

clean:
	rm -rf $(BUILD)

-include $(patsubst %.c,$(BUILD)/%.d,$(SOURCES) $(TEST_SOURCES))
