# `make help` lists the targets; docs/development.md explains them.

SHELL := /bin/bash
PREFIX ?= /usr/local
UDEV_RULES_DIR ?= /etc/udev/rules.d
MICROMAMBA ?= micromamba
CLANG_TIDY ?= clang-tidy-19
CLANG_FORMAT ?= clang-format-19

BINARY := .build/release/keyway
VENV := .build/venv
RIGS := .build/rigs
SITES := .build/sites/plugins/ready .build/sites/kagi/ready
STATIC_LIBS := .build/static-libs
LATEST := .build/libfido2-latest
OPENSSL_35 := .build/openssl-3.5
CARRIED := .build/carried

# One worker more than there are cores, since many tests wait for a timeout.
PYTEST := $(VENV)/bin/pytest Tests/Interop --numprocesses $$(($$(nproc) + 1)) --dist loadgroup $(PYTEST_FLAGS)
# lld, because the default linker warns of a call inside the toolchain's own Foundation.
RELEASE_BUILD := swift build -c release --static-swift-stdlib -Xswiftc -use-ld=lld \
	-Xlinker -L$(abspath $(STATIC_LIBS)) -Xlinker --no-export-dynamic
SWIFT_SOURCES := Package.swift Sources Tests Integrations
C_SOURCES = $(shell find Sources Integrations -name '*.c') $(wildcard Integrations/hid/*.h)
C_FLAGS := -std=gnu2x -D_GNU_SOURCE= -U_FORTIFY_SOURCE -Wall -Wextra -ISources/System/CProcess/include
JS_SOURCES = $(shell find Integrations Tests -name '*.js' -o -name '*.mjs' -o -name '*.ts')
DENO := DENO_NO_UPDATE_CHECK=1 DENO_DIR=.build/deno $(VENV)/bin/deno
SHELL_SOURCES = .ci/run $(wildcard scripts/*) $(shell find Tests Examples -name '*.sh')

# Two targets must not run apt or SwiftPM at once.
.NOTPARALLEL:
.PHONY: build demo test test-swift test-interop test-slow test-libfido2-latest test-ml-dsa lint format docs \
	bench fuzz sanitize api-check deb dist install install-udev install-uhid uninstall clean help debug-build test-tools

build: $(BINARY) ## Build the release binary, .build/release/keyway

demo: $(BINARY) ## Build, then register, assert and verify with a key
	@$(BINARY) demo

test: test-swift test-interop ## Run the Swift tests and the black-box tests

test-swift: debug-build ## Run the Swift tests
	swift test --skip-build --disable-xctest

test-interop: $(BINARY) debug-build test-tools ## Run the black-box tests, with the USB, NFC and browser rigs
	$(PYTEST)

test-slow: dist test-tools $(SITES) ## Run the slow tests: Selenium, Gitea, Chromium and the device suite over USB, the packages
	@scripts/unpack-rigs $(RIGS) selenium gitea
	@scripts/install-packages deb
	@scripts/install-packages slow
	$(PYTEST) -m slow

test-libfido2-latest: $(BINARY) debug-build test-tools $(LATEST)/lib/libfido2.so.1 ## Test on conda-forge's libfido2
	LD_LIBRARY_PATH=$(abspath $(LATEST))/lib ldd $(BINARY) | grep -F $(LATEST)/lib/libfido2
	LD_LIBRARY_PATH=$(abspath $(LATEST))/lib $(MAKE) test

test-ml-dsa: $(BINARY) test-tools $(OPENSSL_35)/lib/libcrypto.so.3 ## Test ML-DSA, on conda-forge's OpenSSL 3.5
	LD_LIBRARY_PATH=$(abspath $(OPENSSL_35))/lib KEYWAY_TEST_ML_DSA=1 $(VENV)/bin/pytest \
		Tests/Interop/outside/test_device_suite.py Tests/Interop/outside/test_virtual_ctap22.py \
		Tests/Interop/outside/test_level_3_client.py -k ctap22 $(PYTEST_FLAGS)

lint: debug-build $(VENV)/ready ## Check formatting, lints and compiler warnings
	@scripts/install-packages lint
	swift format lint --strict --parallel --recursive $(SWIFT_SOURCES)
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy --strict --cache-dir .build/mypy-cache Integrations/Browser Integrations/python
	$(VENV)/bin/mypy --strict --cache-dir .build/mypy-cache Packaging
	$(DENO) check --config deno.json Integrations/node/index.js Integrations/Browser/keyway_playwright.mjs
	$(DENO) lint $(JS_SOURCES)
	$(DENO) fmt --config deno.json --check $(JS_SOURCES)
	$(CLANG_TIDY) --quiet $(filter %.c,$(C_SOURCES)) -- $(C_FLAGS)
	$(CLANG_FORMAT) --dry-run --Werror $(C_SOURCES)
	shellcheck $(SHELL_SOURCES)

format: $(VENV)/ready ## Format the Swift, Python, JavaScript and C sources
	@scripts/install-packages lint
	swift format --in-place --parallel --recursive $(SWIFT_SOURCES)
	$(VENV)/bin/ruff format
	$(DENO) fmt --config deno.json $(JS_SOURCES)
	$(CLANG_FORMAT) -i $(C_SOURCES)

docs: ## Build the API reference of every library, in .build/docs
	@scripts/install-packages build
	@scripts/install-packages api
	swift build
	scripts/build-docs .build/docs

bench: $(BINARY) $(VENV)/ready .build/soft-webauthn/ready ## Measure time and memory against their targets
	@scripts/install-packages bench
	@scripts/unpack-rigs $(RIGS) usb
	$(RELEASE_BUILD) --product Throughput
	$(VENV)/bin/pytest Tests/Benchmarks $(PYTEST_FLAGS)

fuzz: ## Fuzz each parser for three minutes
	scripts/fuzz

sanitize: ## Run the Swift tests under AddressSanitizer and ThreadSanitizer, and count leaks
	scripts/sanitize

api-check: ## List changes to the public API since BASE=<commit>
	@scripts/install-packages build
	@scripts/install-packages api
	scripts/api-check $(or $(BASE),$(error Name the commit to compare with: make api-check BASE=<commit>))

deb: $(BINARY) ## Build a Debian package in .build/
	@scripts/install-packages deb
	scripts/build-deb $(BINARY) .build

dist: $(BINARY) $(CARRIED)/lib/libfido2.so.1 ## Build the wheel, the npm tarball and the archive in .build/dist
	@scripts/install-packages dist
	rm -rf .build/dist
	python3 Packaging $(BINARY) .build/dist --portable $(CARRIED)

install: $(BINARY) ## Install keyway under PREFIX (default /usr/local); honours DESTDIR
	scripts/install-files $(BINARY) "$(DESTDIR)$(PREFIX)"

install-udev: ## Let the group plugdev use security keys, as SSH and headless hosts need
	install -D -m 644 -t "$(DESTDIR)$(UDEV_RULES_DIR)" udev/70-keyway.rules
ifndef DESTDIR
	udevadm control --reload
	udevadm trigger --settle --subsystem-match=hidraw
endif

install-uhid: ## Let the group keyway-uhid serve virtual keys over USB; read docs/installing.md first
	install -D -m 644 -t "$(DESTDIR)$(UDEV_RULES_DIR)" udev/70-keyway-uhid.rules
ifndef DESTDIR
	groupadd --system --force keyway-uhid
	udevadm control --reload
	test -e /sys/class/misc/uhid || modprobe uhid
	udevadm trigger --settle /sys/class/misc/uhid
endif

uninstall: ## Remove what `make install` installed
	rm -f "$(DESTDIR)$(PREFIX)/bin/keyway"
	rm -rf "$(DESTDIR)$(PREFIX)/lib/keyway"
	rm -rf "$(DESTDIR)$(PREFIX)/share/"{keyway,man/man1/keyway.1,bash-completion/completions/keyway}
	rm -f "$(DESTDIR)$(PREFIX)/share/"{zsh/site-functions/_keyway,fish/vendor_completions.d/keyway.fish}

clean: ## Remove everything that was built or downloaded
	rm -rf .build

help: ## List these targets
	@sed -n 's/^\([a-z0-9-]*\):.*## /\1\t/p' Makefile | expand -t 24

# A real file target, so that `make && sudo make install` does not need Swift on root's PATH.
# The linker looks in STATIC_LIBS first, and so takes the static libstdc++ if the system has one. Loading the shared one
# takes a tenth of a command's time.
$(BINARY): Package.swift $(shell find Sources) $(shell find Integrations -type f ! -name '*.pyc') scripts/build-hid-library
	@scripts/install-packages build
	@mkdir -p $(STATIC_LIBS) && ln -sf "$$(clang -print-file-name=libstdc++.a)" $(STATIC_LIBS)
	$(RELEASE_BUILD) --product keyway
	scripts/build-hid-library $(@D)
	@touch $@

# One build serves both `lint`, for its warnings, and `test-swift`.
debug-build:
	@scripts/install-packages build
	swift build --build-tests --disable-xctest -Xswiftc -warnings-as-errors

test-tools: $(VENV)/ready
	@scripts/install-packages test
	@scripts/install-packages dist
	@scripts/unpack-rigs $(RIGS) nfc usb ssh browser playwright suite

$(VENV)/ready: Tests/Interop/requirements.txt
	@scripts/install-packages python
	python3 -m venv --clear $(VENV)
	$(VENV)/bin/pip install --quiet --requirement $<
	@touch $@

.build/sites/plugins/ready: Tests/Interop/rigs/sites/plugins.txt
.build/sites/kagi/ready: Tests/Interop/rigs/sites/kagi.txt
.build/soft-webauthn/ready: Tests/Benchmarks/soft-webauthn.txt
$(SITES) .build/soft-webauthn/ready:
	@scripts/install-packages python
	python3 -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --requirement $^
	@touch $@

$(LATEST)/lib/libfido2.so.1: CONDA_PACKAGE := libfido2=1.17
$(OPENSSL_35)/lib/libcrypto.so.3: CONDA_PACKAGE := openssl=3.5
# That build of libxml2 is the one without ICU, which is larger than all the rest.
$(CARRIED)/lib/libfido2.so.1: CONDA_PACKAGE := libfido2=1.17.0 libcbor=0.10.2 libxml2-16=2.15.4=hbdfff7e_1 libiconv=1.18
$(LATEST)/lib/libfido2.so.1 $(CARRIED)/lib/libfido2.so.1 $(OPENSSL_35)/lib/libcrypto.so.3:
	@command -v $(MICROMAMBA) >/dev/null || { echo "This needs micromamba, on PATH or as MICROMAMBA=FILE." >&2; exit 1; }
	$(MICROMAMBA) create --yes --quiet --root-prefix $(abspath .build/conda) --prefix $(abspath $(@D)/..) \
		--override-channels --channel conda-forge $(CONDA_PACKAGE)
