PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
LOOPS := $(wildcard hmmcli/engine/loops/*.py) hatch_build.py
# A build that failed is tried again, since its cause may have been mended.
LOOPS += $(if $(wildcard hmmcli/engine/loops/build_failure.txt),retry)

# Installing compiles the loops. The tests and the benchmark add their packages to the one environment.
$(VENV)/.has-product: pyproject.toml $(LOOPS)
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.has-test $(VENV)/.has-bench $(VENV)/.has-plot: $(VENV)/.has-%: pyproject.toml $(LOOPS)
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@ $(VENV)/.has-product

demo: $(VENV)/.has-product
	$(BIN)/hmmcli --version
	$(BIN)/hmmcli evaluate samples/boxes.yaml -s "red white red" --format table --quiet
	$(BIN)/hmmcli decode samples/casino.yaml samples/rolls.txt --format bed --quiet
	$(MAKE) -C samples clean all HMMCLI=$(BIN)/hmmcli

test: $(VENV)/.has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest --quiet -n 2

# Each lower bound of a package that users install becomes its exact version.
test-oldest:
	$(PYTHON) -m venv --clear $(VENV)-oldest
	sed -nE '/^dependencies/,/^test/ s/.*"([a-z]+)(\[[a-z]+\])?>=([0-9.]+)".*/\1==\3/p' pyproject.toml > $(VENV)-oldest/pins.txt
	$(VENV)-oldest/bin/pip install --quiet --constraint $(VENV)-oldest/pins.txt ".[test]"
	$(VENV)-oldest/bin/pytest --quiet -n 2

# The benchmark times some commands beside those of the last release, which is this commit.
RELEASE := ec11315
$(VENV)-release/bin/hmmcli:
	$(PYTHON) -m venv --clear $(VENV)-release
	git archive --prefix=source/ $(RELEASE) | tar -x -C $(VENV)-release
	$(VENV)-release/bin/pip install --quiet $(VENV)-release/source

# DATA is a folder of real files, and ONLY names sections: see docs/performance.md.
bench: $(VENV)/.has-bench $(VENV)-release/bin/hmmcli
	$(BIN)/python -m compileall -q hmmcli
	$(BIN)/python -m benchmarks --release $(VENV)-release/bin/hmmcli $(if $(DATA),--data $(DATA)) $(ONLY)

pictures: $(VENV)/.has-plot
	$(BIN)/python docs/pictures.py

.DEFAULT_GOAL := demo
.PHONY: demo test test-oldest bench pictures retry
