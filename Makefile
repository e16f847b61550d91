VENV ?= .venv
TORCH ?= 2.12.1
CONDA ?= $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))

PYTHON := $(VENV)/bin/python
export PATH := $(abspath $(VENV))/bin:$(PATH)
export CMAKE_GENERATOR := Ninja
export CMAKE_CXX_COMPILER_LAUNCHER := ccache
export CCACHE_BASEDIR := $(CURDIR)
export CCACHE_SLOPPINESS := pch_defines,time_macros,include_file_ctime,include_file_mtime

.PHONY: build demo test test-core bench lint format

$(VENV)/.ready: scripts/setup-env
	scripts/setup-env $(abspath $(VENV)) $(TORCH) $(CONDA)
	touch $@

$(VENV)/.installed: $(VENV)/.ready pyproject.toml
	$(PYTHON) -m pip install --verbose --no-build-isolation --no-deps --editable .
	touch $@

build: $(VENV)/.installed
	$(PYTHON) setup.py --quiet build_ext --inplace

demo: build
	$(PYTHON) -m torch_ext check

test: build
	$(PYTHON) test/ways.py

test-core: build
	$(PYTHON) -m pytest -n auto -m core

bench: build
	$(PYTHON) bench/run.py
