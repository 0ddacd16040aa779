# Each target installs what it lacks and builds what it needs.
#
#   make demo        run examples/matmul.mlir and check the result
#   make test        the lit, unit and Python tests; DEVICE=cuda uses a GPU
#   make test-full   those, conformance kernels, the wheel, PyTorch, the GPU kit
#   make lint        clang-format, clang-tidy, ruff and mypy
#   make docs        regenerate the op and pass pages in docs/reference/
#   make wheel       the Python package, in dist/
#   make bundle      that and the GPU kit, in dist/
#   make bench-python  the host's time for a call from Python

BUILD ?= build
DEVICE ?= emulator

export TC_BUILD_DIR := $(abspath $(BUILD))
export PATH := $(CURDIR)/.venv/cuda/bin:$(PATH)
# The packages are installed without bytecode. With this set, every Python
# process of the tests would compile NumPy or PyTorch again.
unexport PYTHONDONTWRITEBYTECODE

# CC and CXX from the environment win over Clang 22.
ifeq ($(origin CXX),default)
  COMPILERS := -DCMAKE_C_COMPILER=clang-22 -DCMAKE_CXX_COMPILER=clang++-22
endif
CMAKE_OPTIONS := $(COMPILERS) $(if $(MLIR_DIR),-DMLIR_DIR=$(MLIR_DIR)) $(CMAKE_FLAGS)
PYTEST := .venv/bin/pytest -n auto
HEAVY_TESTS := test/Conformance test/Kit test/Upstream test/Wheel
# Each test runner leaves a JUnit file here.
REPORTS := $(BUILD)/reports

.PHONY: build setup configure demo test-programs test test-full lint docs wheel bundle \
  bench-python clean
.NOTPARALLEL:

build: configure
	cmake --build $(BUILD)

setup:
	@scripts/setup.sh

configure: setup
	@cmake -S . -B $(BUILD) -G Ninja --log-level=WARNING -DTC_STATIC=OFF $(CMAKE_OPTIONS)

demo: build
	$(BUILD)/bin/tc-run examples/matmul.mlir --check

test-programs: build
	cmake --build $(BUILD) --target TCTestPrograms

test: test-programs
	@mkdir -p $(REPORTS)
	.venv/bin/lit -sv --param device=$(DEVICE) --xunit-xml-output=$(REPORTS)/lit.xml $(BUILD)/test
	$(BUILD)/bin/tc-unit-tests --gtest_brief=1 --gtest_output=xml:$(REPORTS)/unit.xml
	$(PYTEST) --junitxml=$(REPORTS)/python.xml test $(addprefix --ignore=,$(HEAVY_TESTS) test/Torch)

test-full: test bundle
	@scripts/setup.sh full torch
	$(PYTEST) --junitxml=$(REPORTS)/heavy.xml $(HEAVY_TESTS)
	.venv-torch/bin/pytest -n auto --junitxml=$(REPORTS)/torch.xml test/Torch

lint: build
	@scripts/setup.sh lint
	scripts/lint.sh $(BUILD)

docs: configure
	cmake --build $(BUILD) --target TCReference
	cp $(BUILD)/reference/*.md docs/reference

# The wheel has the objects that the tests ran: in the same build tree and with
# no build type of its own, it only links libtc.so again, with LLVM inside.
# What pip then leaves in CMake's cache points into a temporary folder.
wheel: configure
	rm -f dist/tc_mlir-*.whl
	.venv/bin/pip wheel . -v --no-deps --no-build-isolation -w dist \
	  -Cbuild-dir=$(BUILD) -Ccmake.build-type= -Cinstall.strip=true
	@cmake $(BUILD) --log-level=WARNING -U 'SKBUILD*' -U CMAKE_INSTALL_PREFIX $(CMAKE_OPTIONS)

bundle: wheel
	scripts/bundle.sh dist/tc_mlir-*.whl

bench-python: test-programs
	@scripts/setup.sh torch
	PYTHONPATH=$(TC_BUILD_DIR)/python .venv-torch/bin/python -m bench.python_calls

clean:
	rm -rf $(BUILD) dist
