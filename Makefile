# make                  build/exner; with CUDA=1, for GPUs too; with MPI=1, to train on many
# make library          build/libexner.a and build/libexner.so.0
# make install          into PREFIX (/usr/local), under DESTDIR; and make uninstall
# make test             the test suite (no network, no data)
# make test-default-model   the README's example and an F1 check, with the real built-in models
# make test-cuda-host   the CUDA kernels' tests, without a GPU
# make test-cuda-spills that nvcc fits each kernel in its registers
# make test-arm         the op tests for aarch64, under qemu-user
# make test-mpi         training on several ranks
# make test-install     an install into an empty prefix, and the example program against it
# make test-serve       the server and its page; serve.mk has two more such targets
# make wheel            the Python package with its libraries; python.mk has its tests
# make fuzz             libFuzzer on the parsers
# make sanitize         the test suite under AddressSanitizer and UBSan
# make lint             warnings as errors, clang-format, clang-tidy, shellcheck, ruff, mypy
# make bench            speed beside PyTorch, ONNX Runtime and OpenVINO, which it installs under build/
# make dist             a tarball for hosts that have no packages
# make general DATA=DIR            trains models/general.h5 again, as docs/general.md describes
# make multilingual DATA=DIR       the same for models/multilingual.h5
# make benchmark DATA=DIR MODEL=M  the few-shot benchmarks; `scripts/benchmark --help` has its settings
# make reproduce DATA=DIR          the tables of the paper; `scripts/reproduce --help` has its settings
# make reproduce-gemnet DATA=DIR   the tables of docs/gemnet.md
# `scripts/quickstart setup` installs what these need, CUDA aside.

BUILD ?= build
CFLAGS ?= -O3 -g
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wvla

# libcsv has no file for pkg-config, and HDF5 has one only if CMake built it. If such a library is
# not where the compiler looks, CPPFLAGS and LDFLAGS say where it is.
HDF5 := $(firstword $(foreach name,hdf5-serial hdf5,$(shell pkg-config --exists $(name) && echo $(name))))
PACKAGES := $(HDF5) libutf8proc jansson zlib libcurl libcrypto libpcre2-8
# Only the program links these, and not the library.
SERVE_PACKAGES := libmicrohttpd expat

INCLUDES := -Isrc -Iinclude $(patsubst -I%,-isystem %,$(CPPFLAGS) $(shell pkg-config --cflags $(PACKAGES) $(SERVE_PACKAGES)))
LANGUAGE := -std=c11 -D_GNU_SOURCE -pthread -fopenmp-simd $(INCLUDES)
# These let loops vectorise and use FMA. Unlike -ffast-math they keep NaN and infinity.
MATH := -fno-math-errno -fno-trapping-math -ffp-contract=fast
# Kernels keep up to 160 KiB on the stack. A thread with less must crash, not write past its guard.
STACK := -fstack-clash-protection
# The program and the libraries share their objects, and only exner.h is exported.
LINKAGE := -fPIC -fvisibility=hidden
LDLIBS := $(shell pkg-config --libs $(PACKAGES)) $(if $(HDF5),,-lhdf5) -lcsv -lm
SERVE_LIBS := $(shell pkg-config --libs $(SERVE_PACKAGES))

SIMD := src/nn/cpu/simd
SOURCES := $(sort $(wildcard src/*/*.c src/*/*/*.c $(SIMD)/*.c))
CLI_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(filter src/cli/% src/serve/%,$(SOURCES)))
CORE_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(filter-out src/cli/% src/serve/% src/nn/cuda/% src/nn/mpi/%,$(SOURCES)))
NO_CUDA := $(BUILD)/src/nn/cuda/absent.o
NO_MPI := $(BUILD)/src/nn/mpi/absent.o
ALONE := $(NO_CUDA) $(NO_MPI)
TEST_SOURCES := $(sort $(filter-out tests/fuzz/%,$(wildcard tests/*/*.c)))
TESTS := $(patsubst %.c,$(BUILD)/%,$(filter-out tests/cuda/% tests/mpi/%,$(sort $(wildcard tests/*/test_*.c))))
TEST_SUPPORT := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/support/*.c))
TEST_LIBS := -lcmocka -lssl -ldl
define COMPILE
@mkdir -p $(@D)
$(CC) $(LANGUAGE) $(MATH) $(STACK) $(LINKAGE) $(WARNINGS) $(CFLAGS) $(TARGET) -MMD -MP -c -o $@ $<
endef
LINK = $(CC) $(CFLAGS) -pthread $(LDFLAGS) -o $@ $(filter %.o,$^) $(LDLIBS) \
	$(if $(filter $(CLI_OBJECTS),$^),$(SERVE_LIBS))

.PHONY: all test-programs test test-default-model sanitize bench general multilingual benchmark reproduce reproduce-gemnet lint format clean always
.SECONDARY:
.DELETE_ON_ERROR:

all: $(BUILD)/exner

include arm.mk
include cuda.mk
include mpi.mk
include fuzz.mk
include install.mk
include serve.mk
include python.mk

$(BUILD)/exner $(BUILD)/exner-for-wheel: $(CLI_OBJECTS) $(CORE_OBJECTS) $(BACKEND) $(RANKS)
	$(LINK) $(BACKEND_LIBS) $(RANKS_LIBS)

# Only these files use instructions that a processor may lack, and cpu.c asks it first.
AVX512 := -mfma -mavx512f -mavx512bw -mavx512dq -mavx512vl -mprefer-vector-width=512
ifneq ($(filter x86_64-%,$(shell $(CC) -dumpmachine)),)
$(BUILD)/$(SIMD)/avx2%o: TARGET := -mavx2 -mfma -mno-avx512f
$(BUILD)/$(SIMD)/avx512%o: TARGET := $(AVX512)
$(BUILD)/$(SIMD)/avx512_bf16.o: TARGET += -mavx512bf16
WIDEST := $(AVX512) -mavx512bf16
else ifneq ($(filter aarch64-%,$(shell $(CC) -dumpmachine)),)
$(BUILD)/$(SIMD)/neon_dot.o: TARGET := -march=armv8.2-a+dotprod
endif

$(BUILD)/src/bert/built_in.o: $(wildcard models/*.h5)
$(BUILD)/src/serve/page.o: src/serve/openapi.json $(wildcard src/serve/page/*)

$(BUILD)/src/%.o: src/%.c Makefile
	$(COMPILE)

$(BUILD)/tests/%.o: tests/%.c Makefile
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) -Itests/support -Wall $(CFLAGS) -O1 -MMD -MP -c -o $@ $<

$(TESTS): %: %.o $(TEST_SUPPORT) $(CORE_OBJECTS) $(ALONE)
	$(LINK) $(TEST_LIBS)

# The program with tests/faults/inject.c between it and these functions.
FAULTY := malloc calloc reallocarray open_memstream fflush fclose fsync ftruncate rename mkdir
$(BUILD)/exner-faulty: $(CLI_OBJECTS) $(CORE_OBJECTS) $(ALONE) $(BUILD)/tests/faults/inject.o
	$(LINK) $(FAULTY:%=-Wl,--wrap=%)

test-programs: $(TESTS) $(BUILD)/exner-faulty

test: $(BUILD)/exner test-programs
	@status=0; for test in $(TESTS); do EXNER=$(BUILD)/exner $$test || status=1; done; exit $$status

test-default-model: $(BUILD)/exner
	EXNER=$< scripts/default-model-check

# The unrolled kernels get only the address checks. With the others, their sums leave the registers,
# and each file takes minutes to compile.
$(BUILD)/$(SIMD)/%.o: override CFLAGS += $(KERNEL_CFLAGS)
sanitize:
	$(MAKE) test BUILD=$(BUILD)/sanitize \
		KERNEL_CFLAGS="-O2 -g1 -fno-sanitize=undefined -fno-sanitize-address-use-after-scope" \
		CFLAGS="-O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all"

INPUT ?= examples/news.txt
PEERS ?= $(BUILD)/peers

$(PEERS)/bin/ovc:
	python3 -m venv $(PEERS)
	$(PEERS)/bin/pip install --quiet torch transformers onnx onnxruntime openvino

bench: $(BUILD)/exner $(PEERS)/bin/ovc
	TRANSFORMERS_VERBOSITY=error HF_HUB_DISABLE_PROGRESS_BARS=1 \
		$(PEERS)/bin/python -u scripts/bench_peers.py --exner $< --input $(INPUT) $(BENCH_FLAGS)

general multilingual: $(BUILD)/exner
	EXNER=$< MODEL=$@ scripts/make-general '$(DATA)' '$(or $(OUT),runs/$@)' $(FLAGS)
	cp '$(or $(OUT),runs/$@)/$@.h5' models/$@.h5

benchmark: $(BUILD)/exner
	EXNER=$< scripts/benchmark '$(DATA)' '$(or $(OUT),runs/benchmark)' $(FLAGS)

reproduce: $(BUILD)/exner
	EXNER=$< scripts/reproduce '$(DATA)' '$(or $(OUT),runs/paper)' $(FLAGS)

reproduce-gemnet: $(BUILD)/exner
	EXNER=$< scripts/reproduce-gemnet '$(DATA)' '$(or $(OUT),runs/gemnet)' $(FLAGS)

PLAIN_C := $(SOURCES) $(TEST_SOURCES) $(FUZZ_SOURCES) $(wildcard examples/*.c)
C_FILES := $(PLAIN_C) $(CUDA_SOURCES) $(STAND_IN_SOURCES) \
	$(wildcard src/*/*.h src/*/*/*.h $(SIMD)/*.h src/*/*/*.cuh include/*.h tests/*/*.h tests/cuda/*/*.h)
SHELL_SCRIPTS := .ci/run $(filter-out %.py %/__pycache__,$(wildcard scripts/*)) examples/train.sbatch
PYTHON_FOLDERS := python scripts tests/python tests/serve
LINTERS := $(BUILD)/linters/bin

$(LINTERS)/ruff:
	python3 -m venv $(BUILD)/linters
	$(LINTERS)/pip install --quiet ruff==0.17.8 mypy==2.5.0

lint: $(LINTERS)/ruff $(PYTHON)/installed
	$(MAKE) -s -j"$$(nproc)" BUILD=$(BUILD)/strict CFLAGS="-O2 -Werror" all $(MPI_OBJECT:$(BUILD)/%=$(BUILD)/strict/%) \
		$(HOST_KERNELS:$(BUILD)/%=$(BUILD)/strict/%)
	clang-format --dry-run --Werror $(C_FILES)
	printf '%s\n' $(PLAIN_C) | xargs -P "$$(nproc)" -I {} \
		clang-tidy --quiet {} -- $(LANGUAGE) $(MPI_INCLUDES) $(NCCL_INCLUDES) -Itests/support $(WIDEST)
	clang-tidy --quiet $(SIMD)/neon*.c src/nn/cpu/cpu.c -- --target=aarch64-linux-gnu \
		-std=c11 -D_GNU_SOURCE $(ARM_INCLUDES)
	printf '%s\n' $(CUDA_SOURCES) $(STAND_IN_SOURCES) | xargs -P "$$(nproc)" -I {} \
		clang-tidy --quiet --config-file=tests/cuda/host/clang-tidy.yaml {} -- $(HOST_LANGUAGE)
	shellcheck $(SHELL_SCRIPTS)
	$(LINTERS)/ruff check $(PYTHON_FOLDERS)
	$(LINTERS)/ruff format --check $(PYTHON_FOLDERS)
	$(LINTERS)/mypy --python-executable $(PYTHON)/bin/python python
	$(LINTERS)/mypy scripts

format: $(LINTERS)/ruff
	clang-format -i $(C_FILES)
	$(LINTERS)/ruff format $(PYTHON_FOLDERS)

clean:
	rm -rf $(BUILD) $(BUILT)

-include $(patsubst %.c,$(BUILD)/%.d,$(SOURCES) $(TEST_SOURCES))
