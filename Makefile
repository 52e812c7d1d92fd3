# `make demo`, `make test` and `make dist` are the ways in. `LINES=3.5` keeps to one Spark line.
VERSION := 0.1.0
LINES ?= 3.5 4.1
PROFILE ?= release
SCALA_3.5 := 2.12
SCALA_4.1 := 2.13
PYSPARK_3.5 := 3.5.5
PYSPARK_4.1 := 4.1.4

# The Spark lines share a module, so their builds take turns.
MVN := flock pom.xml mvn --batch-mode --quiet
PLATFORM := $(shell uname -s)-$(subst x86_64,amd64,$(shell uname -m))
LIBRARY := build/native/dev/ferro/$(PLATFORM)/libferro.so
RUST_SOURCES := Cargo.toml $(wildcard Cargo.lock) $(shell find native-engine substrait-protos -type f)
JVM_SOURCES := pom.xml $(shell find jvm-plugin substrait-protos -type f)
jar = dist/ferro-spark-$(1)_$(SCALA_$(1))-$(VERSION).jar
TOOLS := build/venv-$(firstword $(LINES))/bin

export SPARK_LOCAL_IP := 127.0.0.1

.PHONY: dist demo test test-rust test-spark lint format clean
.SECONDARY:
.DELETE_ON_ERROR:

dist: $(foreach line,$(LINES),$(call jar,$(line)))

$(LIBRARY): $(RUST_SOURCES)
	cargo build --profile $(PROFILE) --package ferro-jni
	mkdir -p $(@D)
	strip --strip-debug -o $@ target/$(PROFILE)/libferro.so

build/maven/spark-%/shaded.jar: $(JVM_SOURCES)
	$(MVN) -Pspark-$* package
	touch $@

define jar_rule
$(call jar,$(1)): build/maven/spark-$(1)/shaded.jar $(LIBRARY)
	mkdir -p dist
	cp $$< $$@
	jar --update --file $$@ -C build/native dev
endef
$(foreach line,$(LINES),$(eval $(call jar_rule,$(line))))

# The package's dependencies, with the package itself read from the checkout.
build/venv-%/installed: pyproject.toml
	python3 -m venv $(@D)
	$(@D)/bin/pip install --quiet pyspark==$(PYSPARK_$*) $$(python3 python/requirements.py)
	touch $@

demo: $(call jar,$(lastword $(LINES))) build/venv-$(lastword $(LINES))/installed
	PYTHONPATH=python build/venv-$(lastword $(LINES))/bin/python -m ferro demo --out build/demo

test: lint test-rust test-spark

test-rust:
	cargo test

test-spark: dist $(foreach line,$(LINES),build/venv-$(line)/installed)
	$(MAKE) --jobs=2 --output-sync $(addprefix test-spark-,$(LINES))

# Slow tests that hardly depend on Spark's version are left to the other line, if there is one.
ELSEWHERE_3.5 := tests/cluster/test_executors.py
ELSEWHERE_4.1 := tests/python/test_bench_runs.py

test-spark-%:
	build/venv-$*/bin/python -m pytest --quiet -p no:cacheprovider \
		$(if $(word 2,$(LINES)),--ignore=$(ELSEWHERE_$*))

lint: build/venv-$(firstword $(LINES))/installed
	cargo fmt --check
	rustfmt --check --edition 2024 native-engine/io/fuzz/*.rs
	cargo clippy --all-targets -- -D warnings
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
