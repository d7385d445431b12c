PYTHON ?= python3
BIN := .venv/bin
SHARED ?= ../shared

.PHONY: test lint demo verify bench

test: lint
	$(BIN)/pytest -n auto --dist loadfile --no-loadscope-reorder

# mypy and import-linter do not follow setuptools' package-dir, so they check the tree as it is installed.
lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build/assembled && mkdir -p build/assembled
	cp -r ppl_lang build/assembled/ && cp -r models inference build/assembled/ppl_lang/
	cd build/assembled && ../../$(BIN)/mypy --config-file ../../pyproject.toml \
		--cache-dir ../../.mypy_cache -p ppl_lang
	cd build/assembled && ../../$(BIN)/lint-imports ../../pyproject.toml --no-cache

demo: .venv/installed
	rm -rf build/demo
	$(BIN)/ppl-lang fit ppl_lang/examples/simulated.nex --out build/demo
	@echo "Open build/demo/report.html in a browser."

verify: .venv/installed
	$(BIN)/pytest tests/distributions tests/homoplasy/test_draws.py -k "draws or simulator or own_survival"
	$(BIN)/python verification/reversibility.py
	$(BIN)/python verification/departures.py
	$(BIN)/python verification/calibration.py 200
	$(BIN)/python verification/refits.py $(SHARED)/data

# The race needs Debian's beast-mcmc.
bench: .venv/installed
	$(BIN)/python benchmarks/features.py $(SHARED)/data
	$(BIN)/python benchmarks/variants.py $(SHARED)/data small
	$(BIN)/python benchmarks/variants.py $(SHARED)/data large
	$(BIN)/python benchmarks/scaling.py
	$(BIN)/python benchmarks/modes.py $(SHARED)/data/ie-bouckaert2012/data.nex --draws 6000 \
		--calibrations $(SHARED)/data/ie-bouckaert2012/calibrations.csv
	for seed in 1 2 3; do $(BIN)/python benchmarks/race.py $(SHARED)/race --seed $$seed || exit; done

TOO_OLD := ppl-lang needs Python 3.12 or later, and $(PYTHON) is %d.%d. \
	Name a newer one, as in: make demo PYTHON=python3.12

.venv/installed: pyproject.toml
	@$(PYTHON) -c 'from sys import exit, version_info as v; v >= (3, 12) or exit("$(TOO_OLD)" % v[:2])'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@
