# Each target installs what it lacks and builds what it needs.
#
#   make demo        run examples/matmul.mlir and check the result
#   make test        the lit, unit and Python tests; DEVICE=cuda uses a GPU
#   make test-full   those, the witnesses, the wheel, PyTorch and the GPU kit
#   make lint        clang-format, clang-tidy, ruff and mypy
#   make docs        regenerate docs/reference/
#   make wheel       the Python package, in dist/
#   make bundle      that and the GPU kit, in dist/
#   make bench-python  the host's time for a call from Python

BUILD ?= build
DEVICE ?= emulator

export TC_BUILD_DIR := $(abspath $(BUILD))
export PATH := $(CURDIR)/.venv/cuda/bin:$(PATH)

# CC and CXX from the environment win over Clang 22.
ifeq ($(origin CXX),default)
  COMPILERS := -DCMAKE_C_COMPILER=clang-22 -DCMAKE_CXX_COMPILER=clang++-22
endif
CMAKE_OPTIONS := $(COMPILERS) $(if $(MLIR_DIR),-DMLIR_DIR=$(MLIR_DIR)) $(CMAKE_FLAGS)
PYTEST := .venv/bin/pytest -n auto
HEAVY_TESTS := test/Witness test/Kit test/Wheel

.PHONY: build setup configure demo test-programs test test-full lint docs wheel bundle \
  bench-python clean
.NOTPARALLEL:

build: configure
	cmake --build $(BUILD)

setup:
	@scripts/setup.sh

configure: setup
	@cmake -S . -B $(BUILD) -G Ninja --log-level=WARNING $(CMAKE_OPTIONS)

demo: build
	$(BUILD)/bin/tc-run examples/matmul.mlir --check

test-programs: build
	cmake --build $(BUILD) --target TCTestPrograms

test: test-programs
	.venv/bin/lit -sv --param device=$(DEVICE) $(BUILD)/test
	$(BUILD)/bin/tc-unit-tests --gtest_brief=1
	$(PYTEST) test $(addprefix --ignore=,$(HEAVY_TESTS) test/Torch)

test-full: test bundle
	@scripts/setup.sh full torch
	$(PYTEST) $(HEAVY_TESTS)
	.venv-torch/bin/pytest -n auto test/Torch

lint: build
	@scripts/setup.sh lint
	scripts/lint.sh $(BUILD)

docs: configure
	cmake --build $(BUILD) --target TCReference
	rm -rf docs/reference
	cp -r $(BUILD)/reference docs/reference

wheel: setup
	rm -f dist/tc_mlir-*.whl
	CMAKE_ARGS="$(if $(COMPILERS),,-DCMAKE_CXX_COMPILER=$(CXX)) $(CMAKE_OPTIONS)" \
	  .venv/bin/pip wheel . -v --no-deps --no-build-isolation -w dist -Cbuild-dir=$(BUILD)-release

bundle: wheel
	scripts/bundle.sh dist/tc_mlir-*.whl

bench-python: test-programs
	@scripts/setup.sh torch
	PYTHONPATH=$(TC_BUILD_DIR)/python .venv-torch/bin/python -m bench.python_calls

clean:
	rm -rf $(BUILD) $(BUILD)-release dist
