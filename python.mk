# make python              the library and the program, where the package in python/ finds them
# make wheel               build/wheel/*.whl, which carries every library that it needs
# make test-python         the package, with spaCy, Presidio, Dask and Jupyter; it downloads the default model
# make test-wheel          the wheel in a bare chroot and beside PyTorch, and pip's build from a git URL

BUILT := python/exner/_built
PACKED_PROGRAM ?= exner
PYTHON := $(BUILD)/python
WHEEL_TOOLS := $(BUILD)/wheel-tools
TORCH := $(BUILD)/torch
PYTHON_TEST := $(PYTHON)/bin/pytest -q -p no:cacheprovider

.PHONY: python wheel test-python test-wheel

# A process may have the old files mapped, and `install` does not write into those.
python: $(BUILD)/$(PACKED_PROGRAM) $(BUILD)/$(SONAME)
	$(RM) -r $(BUILT)/configs
	install -D -s $< $(BUILT)/exner
	install -s $(BUILD)/$(SONAME) $(BUILT)/libexner.so
	cp -r configs $(BUILT)

# Later versions of auditwheel refuse the patchelf of Debian 12 and Ubuntu 22.04.
$(WHEEL_TOOLS)/bin/auditwheel:
	python3 -m venv $(WHEEL_TOOLS)
	$(WHEEL_TOOLS)/bin/pip install --quiet auditwheel==6.4.2 hatchling==1.33.0

# auditwheel takes it for granted that a host has expat, which not all do.
$(BUILD)/exner-for-wheel: SERVE_LIBS := $(SERVE_LIBS:-lexpat=-l:libexpat.a)

# cuBLAS is ten times the size of all the rest, so with CUDA=1 the host must have it.
wheel: $(WHEEL_TOOLS)/bin/auditwheel
	$(RM) -r $(BUILD)/wheel
	PACKED_PROGRAM=exner-for-wheel $(WHEEL_TOOLS)/bin/hatchling build --target wheel --directory $(BUILD)/wheel/plain
	$< repair --exclude 'libcublas*' --wheel-dir $(BUILD)/wheel $(BUILD)/wheel/plain/*.whl
	$(RM) -r $(BUILD)/wheel/plain

# The package is installed in place, so only a change to its metadata installs it again.
$(PYTHON)/installed: tests/python/requirements.txt pyproject.toml | python
	python3 -m venv $(PYTHON)
	$(PYTHON)/bin/pip install --quiet -r $< --editable .
	touch $@

$(TORCH)/installed:
	python3 -m venv $(TORCH)
	$(TORCH)/bin/pip install --quiet --no-compile torch numpy h5py
	touch $@

test-python: python $(PYTHON)/installed
	$(PYTHON_TEST) tests/python --ignore tests/python/test_wheel.py

test-wheel: $(PYTHON)/installed $(TORCH)/installed
	$(MAKE) wheel
	WHEEL=$$(echo $(BUILD)/wheel/*.whl) TORCH_PYTHON=$(TORCH)/bin/python $(PYTHON_TEST) tests/python/test_wheel.py
