VENV ?= .venv
TORCH ?= 2.12.1
CONDA ?= $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))
# Options for bench/run.py, and a pattern for what bench/compiled.py times: a model takes long.
OPERATORS ?=
COMPILED ?= ^(?!bert|resnet|vit|lstm|unet)

PYTHON := $(VENV)/bin/python
DIST := dist/torch-$(TORCH)
CORE_TESTS := LP_NUM_THREADS=0 OMP_NUM_THREADS=1 $(abspath $(PYTHON)) -m pytest -q -n auto -m core
LINTERS := .venv-lint
PEER := .venv-torchvulkan
MODEL_LIBRARIES := transformers~=5.27.1 accelerate~=1.16.0 timm~=1.0.32 diffusers~=0.44.0
CPP = $(wildcard csrc/*/*.cpp)
HEADERS = $(wildcard csrc/*/*.h)
CPP_TESTS = $(wildcard test/*/*.cpp)

export PATH := $(abspath $(VENV))/bin:$(PATH)
export CMAKE_GENERATOR := Ninja
export CMAKE_CXX_COMPILER_LAUNCHER := ccache
export CCACHE_BASEDIR := $(CURDIR)
export CCACHE_SLOPPINESS := pch_defines,time_macros,include_file_ctime,include_file_mtime

.PHONY: build wheel demo test test-core test-wheel soak tsan conformance models bench figures lint format

$(VENV)/.ready: scripts/setup-env
	scripts/setup-env $(abspath $(VENV)) $(TORCH) $(CONDA)
	touch $@

$(VENV)/.installed: $(VENV)/.ready pyproject.toml
	$(PYTHON) -m pip install --verbose --no-build-isolation --no-deps --editable .
	touch $@

# What the tests and benchmarks of whole models import. The core tests need none of it.
# PyPI's torchvision does not load beside conda-forge's PyTorch.
$(VENV)/.libraries: $(VENV)/.ready
	$(if $(CONDA),$(CONDA) install --yes --prefix $(abspath $(VENV)) --override-channels \
		--channel conda-forge pytorch-cpu=$(TORCH) "torchvision=*=cpu*")
	$(PYTHON) -m pip install --quiet torch==$(TORCH) $(MODEL_LIBRARIES) lightning~=2.6.6
	touch $@

build: $(VENV)/.installed
	$(PYTHON) setup.py --quiet build_ext --inplace

# The wheel is made from the source distribution, which shows that to be complete. auditwheel adds
# glslang under names of its own, since drivers load another SPIRV-Tools into the same process.
wheel: $(VENV)/.ready
	rm -rf $(DIST)
	$(PYTHON) -m build --no-isolation --skip-dependency-check --outdir $(DIST)
	$(PYTHON) -m auditwheel repair --strip --exclude 'libtorch*' --exclude libc10.so \
		--wheel-dir $(DIST) $(DIST)/*.whl
	rm $(DIST)/*-linux_*.whl

demo: build
	$(PYTHON) -m torch_ext check

# The tests also drive RenderDoc, and Debian's older Mesa.
test: build $(VENV)/.libraries
	scripts/apt-install mesa-vulkan-drivers renderdoccmd python3-renderdoc
	$(PYTHON) test/ways.py

test-core: build
	$(CORE_TESTS)

# The wheel replaces the environment's link to the checkout, until the next `make build`.
test-wheel: wheel
	rm -f $(VENV)/.installed
	$(PYTHON) -m pip install --quiet --force-reinstall --no-deps $(DIST)/*.whl
	cd $$(mktemp -d) && $(CORE_TESTS) $(CURDIR)/test

soak: build
	SOAK=1 $(PYTHON) -m pytest -q test/runtime/test_faults.py

tsan: $(VENV)/.ready
	cmake -S . -B build/tsan -DCMAKE_PREFIX_PATH=$(abspath $(VENV)) \
		-DCMAKE_CXX_FLAGS="-O1 -g1 -fsanitize=thread"
	cmake --build build/tsan
	build/tsan/threads
	TORCH_EXT_DISABLE=host_visible,device_address build/tsan/threads

conformance: build
	rm -f build/conformance.json
	PYTHONPATH=test $(PYTHON) -m conformance.compiled --workers $(shell nproc)
	PYTHONPATH=test $(PYTHON) -m conformance --workers $(shell nproc)

# This downloads 1 GB of weights from the Hugging Face hub.
models: build $(VENV)/.libraries
	$(PYTHON) -m pytest -v test/models/compiled.py test/models/pretrained.py

# The other Vulkan backend, whose wheel loads only beside the PyTorch that it was built for.
$(PEER)/.ready: | $(VENV)/.ready
	$(if $(CONDA),$(CONDA) create --yes --prefix $(abspath $(PEER)) --override-channels \
		--channel conda-forge python=3.11 pip pytorch-cpu=2.13.0 "torchvision=*=cpu*" \
		libvulkan-loader,$(PYTHON) -m venv $(PEER))
	$(PEER)/bin/python -m pip install --quiet torch==2.13.0 torchvulkan==0.2.1 $(MODEL_LIBRARIES)
	touch $@

# OpenMP's threads would spin for 200 ms after the CPU's turn, on the cores that lavapipe needs.
bench: export KMP_BLOCKTIME := 1
bench: build $(VENV)/.libraries $(PEER)/.ready
	mkdir -p build/bench
	$(PYTHON) bench/run.py --json build/bench/run.json $(OPERATORS)
	$(PYTHON) bench/whole_models.py --json build/bench/whole_models.json
	$(PYTHON) bench/first_step.py --json build/bench/first_step.json llama
	$(PYTHON) bench/decoding.py --json build/bench/decoding.json
	$(PYTHON) bench/compiled.py --json build/bench/compiled.json --match '$(COMPILED)'

# Writes the last benchmark's figures into the docs.
figures:
	$(PYTHON) bench/report.py build/bench

$(LINTERS)/.ready:
	$(CONDA) create --yes --prefix $(abspath $(LINTERS)) --override-channels \
		--channel conda-forge clang=22 clang-tools=22
	touch $@

lint: build $(VENV)/.libraries $(LINTERS)/.ready
	$(LINTERS)/bin/clang-format --dry-run --Werror $(CPP) $(HEADERS) $(CPP_TESTS)
	$(PYTHON) -m ruff format --check
	$(PYTHON) -m ruff check
	$(PYTHON) -m mypy
	PATH=$(LINTERS)/bin:$$PATH $(PYTHON) scripts/tidy.py build/$(patsubst .%,%,$(notdir $(VENV)))-$(TORCH) $(CPP)

format: $(VENV)/.ready $(LINTERS)/.ready
	$(LINTERS)/bin/clang-format -i $(CPP) $(HEADERS) $(CPP_TESTS)
	$(PYTHON) -m ruff format
