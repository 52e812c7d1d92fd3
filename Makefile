# `make demo`, `make test` and `make dist` are the ways in. `LINES=3.5` keeps to one Spark line.
VERSION := 0.1.0
LINES ?= 3.5 4.0 4.1 4.2 4.3
PROFILE ?= release
ARCHITECTURES ?= $(shell uname -m)
PYSPARK_3.5 := 3.5.5
PYSPARK_4.0 := 4.0.5
PYSPARK_4.1 := 4.1.4
PYSPARK_4.2 := 4.2.1
PYSPARK_4.3 := 4.3.0

# The Spark lines share a module, so their builds take turns.
MVN := flock pom.xml mvn --batch-mode --quiet
LIBRARIES := $(patsubst %,build/native/dev/ferro/Linux-%/libferro.so,$(ARCHITECTURES:x86_64=amd64))
NOTICES := build/native/META-INF/THIRD-PARTY-LICENSES
RUST_SOURCES := Cargo.toml Cargo.lock $(shell find native-engine substrait-protos -type f)
JVM_SOURCES := pom.xml $(shell find jvm-plugin substrait-protos -type f)
jar = dist/ferro-spark-$(1)_$(if $(filter 3.%,$(1)),2.12,2.13)-$(VERSION).jar
TOOLS := build/venv-$(firstword $(LINES))/bin
ENDS := $(sort $(firstword $(LINES)) $(lastword $(LINES)))

export SPARK_LOCAL_IP := 127.0.0.1

.PHONY: dist library release demo test test-all test-rust test-spark lint format clean
.SECONDARY:
.DELETE_ON_ERROR:

dist: $(foreach line,$(LINES),$(call jar,$(line)))

release:
	rustup target add x86_64-unknown-linux-gnu aarch64-unknown-linux-gnu
	$(MAKE) library dist ARCHITECTURES="x86_64 aarch64"

library: $(LIBRARIES) $(NOTICES)

# Zig links against an older glibc than the machine's, for either architecture.
build/tools/installed:
	python3 -m venv $(@D)
	$(@D)/bin/pip install --quiet cargo-zigbuild==0.24.1 ziglang==0.15.2
	touch $@

build/native/dev/ferro/Linux-%/libferro.so: TARGET = $(*:amd64=x86_64)-unknown-linux-gnu
build/native/dev/ferro/Linux-%/libferro.so: $(RUST_SOURCES) | build/tools/installed
	PATH="$(CURDIR)/build/tools/bin:$$PATH" \
		cargo zigbuild --profile $(PROFILE) --package ferro-jni --target $(TARGET).2.28 \
		--target-dir target
	install -D target/$(TARGET)/$(PROFILE)/libferro.so $@

$(NOTICES): Cargo.lock LICENSE NOTICE python/notices.py
	install -D --mode=644 --target-directory=$(@D) LICENSE NOTICE
	python3 python/notices.py >$@

dist/ferro-spark-%-$(VERSION).jar: $(JVM_SOURCES) $(LIBRARIES) $(NOTICES)
	$(MVN) -Pspark-$(firstword $(subst _, ,$*)) package

# The package's dependencies, with the package itself read from the checkout.
build/venv-%/installed: pyproject.toml
	python3 -m venv $(@D)
	$(@D)/bin/pip install --quiet pyspark==$(PYSPARK_$*) $$(python3 python/requirements.py)
	touch $@

demo: $(call jar,$(lastword $(LINES))) build/venv-$(lastword $(LINES))/installed
	PYTHONPATH=python build/venv-$(lastword $(LINES))/bin/python -m ferro demo --out build/demo

# The oldest and the newest line, which share out the slow tests that hardly depend on the version.
test: lint test-rust
	$(MAKE) test-spark LINES="$(ENDS)" SHARE=$(word 2,$(ENDS))

test-all: lint test-rust test-spark

test-rust:
	cargo test

test-spark: dist $(foreach line,$(LINES),build/venv-$(line)/installed)
	$(MAKE) --jobs=2 --output-sync $(addprefix test-spark-,$(LINES))

test-spark-%:
	build/venv-$*/bin/python -m pytest --quiet -p no:cacheprovider $(if $(SHARE),--share)

lint: build/venv-$(firstword $(LINES))/installed
	cargo fmt --check
	rustfmt --check --edition 2024 native-engine/io/fuzz/*.rs
	cargo clippy --all-targets -- -D warnings
	cargo deny --log-level error check licenses
	$(MVN) spotless:check --projects jvm-plugin
	$(MVN) scalastyle:check --non-recursive
	$(TOOLS)/ruff check
	$(TOOLS)/ruff format --check
	$(TOOLS)/mypy python

format:
	cargo fmt
	rustfmt --edition 2024 native-engine/io/fuzz/*.rs
	$(MVN) spotless:apply --projects jvm-plugin
	$(TOOLS)/ruff format

clean:
	rm -rf build dist target
