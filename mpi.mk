# Data-parallel training: Open MPI with MPI=1, and NCCL too with CUDA=1. Only the program links them.

MPI_INCLUDES = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags ompi-c))
MPI_LIBS = $(shell pkg-config --libs ompi-c)
MPI_OBJECT := $(BUILD)/src/nn/mpi/ranks.o
NCCL_OBJECTS := $(BUILD)/src/nn/mpi/ranks-nccl.o $(BUILD)/src/nn/mpi/nccl_sum.o
# Where NCCL is not part of the toolkit or the system.
NCCL_HOME ?= $(CUDA_HOME)
NCCL_INCLUDES = -DWITH_NCCL -isystem $(CUDA_HOME)/include -isystem $(NCCL_HOME)/include

ifneq ($(MPI),1)
RANKS := $(NO_MPI)
else ifneq ($(shell pkg-config --exists ompi-c && echo found),found)
$(error MPI=1 needs Open MPI: install libopenmpi-dev, or put its ompi-c.pc on PKG_CONFIG_PATH)
else ifeq ($(CUDA),1)
RANKS := $(NCCL_OBJECTS)
RANKS_LIBS := $(MPI_LIBS) -L$(NCCL_HOME)/lib -Wl,-rpath,$(NCCL_HOME)/lib -lnccl
else
RANKS := $(MPI_OBJECT)
RANKS_LIBS := $(MPI_LIBS)
endif

$(MPI_OBJECT): TARGET = $(MPI_INCLUDES)
$(NCCL_OBJECTS): TARGET = $(MPI_INCLUDES) $(NCCL_INCLUDES)

$(BUILD)/src/%-nccl.o: src/%.c Makefile
	$(COMPILE)

# The program with MPI, beside whichever one `make` builds.
$(BUILD)/exner-mpi: $(CLI_OBJECTS) $(CORE_OBJECTS) $(NO_CUDA) $(MPI_OBJECT)
	$(LINK) $(MPI_LIBS)

$(BUILD)/tests/mpi/test_ranks: %: %.o $(TEST_SUPPORT) $(CORE_OBJECTS) $(ALONE)
	$(LINK) $(TEST_LIBS)

.PHONY: test-mpi
test-mpi: $(BUILD)/tests/mpi/test_ranks $(BUILD)/exner-mpi
	EXNER=$(BUILD)/exner-mpi $<

-include $(NCCL_OBJECTS:.o=.d)
