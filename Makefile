# Every target does its own set-up, in .venv. Without a GPU, `make test TORCH=torch==2.13.0` pins torch.
PYTHON ?= python3
TORCH ?= torch
BIN := .venv/bin
PYTEST = OMP_NUM_THREADS=1 $(BIN)/pytest --quiet --numprocesses logical --maxprocesses 4 --dist worksteal

.PHONY: demo test test-wheel test-floors test-pyg lint

.venv/ready: pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet '$(TORCH)'
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/ready-dev: .venv/ready
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

demo: .venv/ready
	$(BIN)/gpu-embed demo

test: .venv/ready-dev
	$(PYTEST) $(TESTS)

test-wheel: .venv/ready-dev
	.ci/test-wheel $(BIN)/python

# The oldest versions that requirements.txt allows, which PYTHONPATH puts before those of .venv. Its torch stays.
.venv-floors/ready: requirements.txt .venv/ready-dev
	rm -rf .venv-floors
	$(BIN)/pip install --quiet --no-compile --no-warn-conflicts --target .venv-floors $$(sed '/^torch/d; s/>=/==/' $<)
	touch $@

test-floors: .venv-floors/ready
	PYTHONPATH=.venv-floors $(BIN)/python -m gpu_embed graph --help >/dev/null
	PYTHONPATH=.venv-floors GPU_EMBED_DATA= $(PYTEST) tests/readers

# pip cannot build torch-sparse and torch-scatter in reasonable time, so they come from conda-forge, with its torch.
.venv-pyg/ready: requirements.txt
	micromamba create --yes --quiet --prefix ./.venv-pyg --override-channels --channel conda-forge \
		python=3.11 'pytorch=2.8.*=cpu_mkl*' pytorch_sparse pytorch_scatter pip
	.venv-pyg/bin/python -m pip install --quiet --requirement requirements.txt pytest hypothesis
	touch $@

test-pyg: .venv-pyg/ready
	.venv-pyg/bin/python -c 'import torch_scatter, torch_sparse'
	OMP_NUM_THREADS=1 .venv-pyg/bin/python -m pytest --quiet tests/pyg

lint: .venv/ready-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
