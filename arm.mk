# make test-arm   compiles every source for aarch64, and runs the op tests under qemu-user
#
# The ops use no library but libc. So the other libraries' headers are the host's, and the linker
# drops the code that would call them.

ARM_CC ?= aarch64-linux-gnu-gcc
ARM_INCLUDES = $(subst -isystem,-idirafter,$(INCLUDES)) -idirafter /usr/include -Itests/arm
ARM_TESTS := nn/test_layers nn/test_products base/test_threads
# With dot products, and without.
ARM_RUNS := $(ARM_TESTS:%=neoverse-n1/%) cortex-a72/nn/test_layers

.PHONY: test-arm arm-runs $(ARM_RUNS)

test-arm:
	$(MAKE) arm-runs BUILD=$(BUILD)/arm CC=$(ARM_CC) CFLAGS="-O2 -Werror -ffunction-sections" \
		INCLUDES="$(ARM_INCLUDES)" \
		LDFLAGS="-static -Wl,--gc-sections" LDLIBS=-lm TEST_LIBS=

arm-runs: $(CLI_OBJECTS) $(ARM_RUNS)

$(ARM_RUNS): $(ARM_TESTS:%=$(BUILD)/tests/%)
	qemu-aarch64 -cpu $(patsubst %/,%,$(dir $(@D))) $(BUILD)/tests/$(notdir $(@D))/$(@F)
