# A thin layer over CMake. docs/testing.md and docs/install.md explain the targets.

BUILD ?= build
PREFIX ?= /usr/local
CMAKE_FLAGS ?=
ONLY ?=
SEEDS ?= 100000
SEED ?=
DURATION ?= 600
ARGS ?=

# Long searches and soaks run optimised, apart from the user's build.
TEST_BUILD := $(BUILD)/check/plain
build_plain = cmake --preset plain -B $(TEST_BUILD) >/dev/null && ninja --quiet -C $(TEST_BUILD) $(1)
CHECK := scripts/check --build $(BUILD)

.PHONY: all demo test bench bench-paths soak sim fuzz format install package java install-java clean
.NOTPARALLEL:

all:
	@command -v cmake >/dev/null && command -v ninja >/dev/null || \
	    { echo "CMake or Ninja is missing; on Debian, run: scripts/require build" >&2; exit 1; }
	@test -f $(BUILD)/build.ninja -a -z "$(strip $(CMAKE_FLAGS))" || cmake -S . -B $(BUILD) -G Ninja $(CMAKE_FLAGS)
	@cmake --build $(BUILD)

demo: require-build all
	@$(BUILD)/skua demo

test: require-test
	@$(CHECK) $(ONLY)

bench: require-bench all
	@AERON_JAR=$$(scripts/maven-jar $(BUILD)/jars io.aeron:aeron-all:1.49.3) bench/run $(BUILD) $(ARGS)

bench-paths: require-bench all
	@cmake --build $(BUILD) --target path_programs
	@AERON_JAR=$$(scripts/maven-jar $(BUILD)/jars io.aeron:aeron-all:1.49.3) bench/run-paths $(BUILD) $(ARGS)

soak: require-test
	@$(call build_plain,soak)
	$(TEST_BUILD)/soak --seconds $(DURATION)

sim: require-test
	@$(call build_plain,sim)
	$(TEST_BUILD)/sim $(if $(SEED),--seed $(SEED),--first 1 --count $(SEEDS)) $(ARGS)

fuzz: require-test
	@$(CHECK) --fuzz-seconds $(DURATION) $(if $(ONLY),$(addprefix fuzz:,$(ONLY)),fuzz)

format:
	git ls-files -z --cached --others --exclude-standard '*.c' '*.h' | xargs -0 clang-format -i

# The service's paths hold the prefix, so CMake runs again if that has changed.
with_prefix = $(if $(shell grep -sx 'CMAKE_INSTALL_PREFIX:PATH=$(1)' $(BUILD)/CMakeCache.txt),,\
    -DCMAKE_INSTALL_PREFIX=$(1))

install: override CMAKE_FLAGS += $(call with_prefix,$(PREFIX))
install: all
	cmake --install $(BUILD)

package: override CMAKE_FLAGS += $(call with_prefix,/usr) -DSKUA_HARDEN=ON
package: require-package all
	@cd $(BUILD) && cpack

maven = mvn --batch-mode --quiet -f java -Dbuild.folder=$(abspath $(BUILD))/java -Dmaven.test.skip

java: require-java
	$(maven) package

install-java: require-java
	$(maven) install

clean:
	rm -rf $(BUILD)

require-%:
	@scripts/require $*
