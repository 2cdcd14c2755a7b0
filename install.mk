# libexner, static and shared, and `make install`.

PREFIX ?= /usr/local
SONAME := libexner.so.0
LIBRARY_OBJECTS := $(CORE_OBJECTS) $(BACKEND) $(NO_MPI)
INSTALLED := $(addprefix $(BUILD)/,exner libexner.a $(SONAME) private-libs exner.1 exner.bash)

.PHONY: library installable install uninstall test-install

library: $(BUILD)/libexner.a $(BUILD)/$(SONAME)

# It stays loaded after dlclose(), as its helper threads do.
$(BUILD)/$(SONAME): $(LIBRARY_OBJECTS)
	$(LINK) $(BACKEND_LIBS) -shared -Wl,-soname,$(SONAME),--exclude-libs,ALL,--no-undefined,-z,nodelete

# One object whose only global names are those of exner.h, so that none clashes with a program's.
$(BUILD)/libexner.a: $(LIBRARY_OBJECTS)
	$(LD) -r --force-group-allocation -o $(BUILD)/libexner.o $(filter %.o,$^)
	objcopy --localize-hidden $(BUILD)/libexner.o
	$(RM) $@
	$(AR) rcs $@ $(BUILD)/libexner.o

$(BUILD)/private-libs: $(BUILD)/libexner.a
	echo '-pthread $(LDLIBS) $(BACKEND_LIBS)' >$@

$(BUILD)/exner.1: $(BUILD)/exner
	$< manual --to man >$@

$(BUILD)/exner.bash: $(BUILD)/exner
	$< manual --to bash >$@

installable: $(INSTALLED)

install: installable
	BUILD='$(BUILD)' DESTDIR='$(DESTDIR)' scripts/install '$(PREFIX)'

uninstall:
	DESTDIR='$(DESTDIR)' scripts/install --remove '$(PREFIX)'

test-install: installable
	BUILD='$(BUILD)' CC='$(CC)' scripts/install-check
