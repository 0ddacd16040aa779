# Each target installs what it lacks and builds what it needs.
#
#   make demo        run examples/matmul.mlir and check the result
#   make test        the lit, unit and Python tests; DEVICE=cuda uses a GPU
#   make test-full   those, the emulator's witnesses and the GPU kit's rehearsal
#   make lint        clang-format, clang-tidy, ruff and mypy
#   make docs        regenerate docs/reference/
#   make bundle      the GPU kit, in dist/

BUILD ?= build
DEVICE ?= emulator

export TC_BUILD_DIR := $(abspath $(BUILD))
export PATH := $(CURDIR)/.venv/cuda/bin:$(PATH)

# CC and CXX from the environment win over Clang 22.
ifeq ($(origin CXX),default)
  COMPILERS := -DCMAKE_C_COMPILER=clang-22 -DCMAKE_CXX_COMPILER=clang++-22
endif
CONFIGURE := cmake -S . -G Ninja --log-level=WARNING $(COMPILERS) \
  $(if $(MLIR_DIR),-DMLIR_DIR=$(MLIR_DIR)) $(CMAKE_FLAGS)
PYTEST := .venv/bin/pytest -n auto
HEAVY_TESTS := test/Witness test/Kit

.PHONY: build setup configure demo test test-full lint docs bundle clean
.NOTPARALLEL:

build: configure
	cmake --build $(BUILD)

setup:
	@scripts/setup.sh

configure: setup
	@$(CONFIGURE) -B $(BUILD)

demo: build
	$(BUILD)/bin/tc-run examples/matmul.mlir --check

test: build
	cmake --build $(BUILD) --target TCTestPrograms
	.venv/bin/lit -sv --param device=$(DEVICE) $(BUILD)/test
	$(BUILD)/bin/tc-unit-tests --gtest_brief=1
	$(PYTEST) test $(addprefix --ignore=,$(HEAVY_TESTS))

test-full: test bundle
	@scripts/setup.sh full
	$(PYTEST) $(HEAVY_TESTS)

lint: build
	@scripts/setup.sh lint
	scripts/lint.sh $(BUILD)

docs: configure
	cmake --build $(BUILD) --target TCReference
	rm -rf docs/reference
	cp -r $(BUILD)/reference docs/reference

bundle: setup
	@$(CONFIGURE) -B $(BUILD)-release -DCMAKE_BUILD_TYPE=Release -DTC_STATIC=ON
	cmake --build $(BUILD)-release
	scripts/bundle.sh $(BUILD)-release

clean:
	rm -rf $(BUILD) $(BUILD)-release dist
