# The CUDA backend: built by nvcc with CUDA=1, and by the host's compiler for its tests.

NVCC ?= $(or $(shell command -v nvcc),/usr/local/cuda/bin/nvcc)
CUDA_HOME ?= $(abspath $(dir $(realpath $(NVCC)))..)
# Machine code for each of these, and PTX of the last, which the driver compiles for later cards.
CUDA_ARCHS ?= 75 80 86 89 90

CUDA_SOURCES := $(sort $(wildcard src/nn/cuda/*.cu))
STAND_IN_SOURCES := $(sort $(wildcard tests/cuda/host/*.cpp))

NVCC_LANGUAGE := -std=c++20 --extended-lambda -O3 -Isrc -Werror all-warnings
# With these host flags nothing needs libstdc++, which would tie `make dist` to a newer glibc.
NVCC_FLAGS := -Xcompiler -fno-exceptions,-fno-threadsafe-statics,-fPIC,-fvisibility=hidden \
	$(NVCC_LANGUAGE) -lineinfo \
	$(foreach arch,$(CUDA_ARCHS),-gencode arch=compute_$(arch),code=sm_$(arch)) \
	-gencode arch=compute_$(lastword $(CUDA_ARCHS)),code=compute_$(lastword $(CUDA_ARCHS))

# For `make reproduce`, which builds the program too.
ifeq ($(DEVICE),cuda)
CUDA ?= 1
endif

ifeq ($(CUDA),1)
ifeq ($(shell command -v $(NVCC)),)
$(error CUDA=1 needs nvcc: install the CUDA toolkit, 12 or later, or set NVCC to its path)
endif
BACKEND := $(CUDA_SOURCES:%.cu=$(BUILD)/%.o)
# Static cudart needs the last two before glibc 2.34.
BACKEND_LIBS := -L$(CUDA_HOME)/lib64 -Wl,-rpath,$(CUDA_HOME)/lib64 -lcublas -lcudart_static -ldl -lrt
else
BACKEND := $(NO_CUDA)
endif

# This file changes when CUDA, CUDA_ARCHS or MPI does, so that what depends on them is made again.
BACKEND += $(BUILD)/backend
$(BUILD)/backend: always
	@mkdir -p $(@D)
	@echo '$(CUDA) $(CUDA_ARCHS) $(MPI)' | cmp -s - $@ || echo '$(CUDA) $(CUDA_ARCHS) $(MPI)' >$@

$(BUILD)/src/%.o: src/%.cu cuda.mk $(BUILD)/backend
	@mkdir -p $(@D)
	$(NVCC) $(NVCC_FLAGS) -MMD -MP -c -o $@ $<

# These need a GPU, so scripts/gpu-check runs them.
GPU_TESTS := $(BUILD)/tests/cuda/test_backend $(BUILD)/tests/cuda/test_commands
$(GPU_TESTS): %: %.o $(TEST_SUPPORT) $(CORE_OBJECTS) $(BACKEND) $(NO_MPI)
	$(LINK) $(BACKEND_LIBS) $(TEST_LIBS)

HOST := $(BUILD)/cuda-host
# The stand-in for cuBLAS is OpenBLAS, which nothing else needs.
HOST_LANGUAGE = -x c++ -std=c++20 -Itests/cuda/host $(INCLUDES) \
	$(patsubst -I%,-isystem %,$(shell pkg-config --cflags openblas))
HOST_LIBS = -lstdc++ $(shell pkg-config --libs openblas)
# A GPU faults on a load that is not aligned to its size, and so does this.
HOST_CHECKS := -fno-strict-aliasing -fsanitize=alignment -fsanitize-undefined-trap-on-error
HOST_KERNELS := $(CUDA_SOURCES:%=$(HOST)/%.o)
HOST_OBJECTS := $(HOST_KERNELS) $(STAND_IN_SOURCES:%=$(HOST)/%.o)

$(HOST)/%.cu.o: %.cu cuda.mk
	@mkdir -p $(@D)
	$(CXX) $(HOST_LANGUAGE) -isystem tests/cuda/host -Wall -Wextra -Wconversion -Wno-unknown-pragmas \
		$(HOST_CHECKS) $(CFLAGS) -O2 -MD -MP -c -o $@ $<

$(HOST)/%.cpp.o: %.cpp cuda.mk
	@mkdir -p $(@D)
	$(CXX) $(HOST_LANGUAGE) -Wall $(CFLAGS) -O2 -MMD -MP -c -o $@ $<

$(HOST)/test_%: $(BUILD)/tests/cuda/test_%.o $(TEST_SUPPORT) $(CORE_OBJECTS) $(HOST_OBJECTS) $(NO_MPI)
	$(LINK) $(HOST_LIBS) $(TEST_LIBS)

# The whole program, with `--device cuda` on the stand-in.
$(HOST)/exner: $(CLI_OBJECTS) $(CORE_OBJECTS) $(HOST_OBJECTS) $(NO_MPI)
	$(LINK) $(HOST_LIBS)

.PHONY: test-cuda-host test-cuda-spills gpu-programs dist
test-cuda-host: $(HOST)/test_backend $(HOST)/test_host $(HOST)/test_counts $(HOST)/test_commands $(HOST)/exner
	$(HOST)/test_backend
	EXNER_FIBERS=reversed $(HOST)/test_backend
	EXNER=$(HOST)/exner $(HOST)/test_host
	$(HOST)/test_counts
	EXNER=$(HOST)/exner $(HOST)/test_commands

# The assembler must fit every kernel in its registers, for A100 and H100.
SPILL_CHECKS := $(CUDA_SOURCES:%.cu=$(BUILD)/spills/%.fatbin)
$(BUILD)/spills/%.fatbin: %.cu $(wildcard src/nn/cuda/*.cuh src/nn/*.h) cuda.mk
	@mkdir -p $(@D)
	$(NVCC) $(NVCC_LANGUAGE) -gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90 \
		-Xptxas --warn-on-spills,--warning-as-error --fatbin -o $@ $<

test-cuda-spills: $(SPILL_CHECKS)

gpu-programs: all $(GPU_TESTS)

# With the CUDA backend if there is an nvcc, unless CUDA=0.
DIST_CUDA := $(or $(CUDA),$(if $(shell command -v $(NVCC)),1,0))
dist:
	$(MAKE) MPI=0 CUDA=$(DIST_CUDA) BUILD=$(BUILD)/release installable gpu-programs test-programs
	scripts/make-dist $(BUILD)/release $(BUILD)/exner-dist.tar.gz

-include $(CUDA_SOURCES:%.cu=$(BUILD)/%.d) $(HOST_OBJECTS:.o=.d)
