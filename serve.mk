# make test-serve          the server, its clients and its page in Chromium; it downloads the default model
# make test-serve-races    the server under ThreadSanitizer
# make test-label-studio   against a real Label Studio, which takes 1 GB under build/

WEB := $(BUILD)/web
PYTEST := $(WEB)/bin/pytest -q -p no:cacheprovider
STUDIO := $(BUILD)/label-studio

.PHONY: test-serve test-serve-races test-label-studio

$(WEB)/installed: tests/serve/requirements.txt
	python3 -m venv $(WEB)
	$(WEB)/bin/pip install --quiet -r $<
	touch $@

$(STUDIO)/bin/label-studio:
	python3 -m venv $(STUDIO)
	$(STUDIO)/bin/pip install --quiet label-studio

test-serve: $(BUILD)/exner $(WEB)/installed
	EXNER=$< $(PYTEST) tests/serve --ignore tests/serve/test_real_label_studio.py

# A race makes the server's exit status fail its test. The kernels only compute, and go unwatched.
test-serve-races: $(WEB)/installed
	$(MAKE) all BUILD=$(BUILD)/races CFLAGS="-O1 -g -fsanitize=thread" KERNEL_CFLAGS=-fno-sanitize=thread
	EXNER=$(BUILD)/races/exner $(PYTEST) $(patsubst %,tests/serve/test_%.py,routes file guards) -k 'not kills'

test-label-studio: $(BUILD)/exner $(WEB)/installed $(STUDIO)/bin/label-studio
	EXNER=$< LABEL_STUDIO=$(STUDIO)/bin/label-studio $(PYTEST) tests/serve/test_real_label_studio.py
