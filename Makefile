PYTHON ?= python3
BIN := .venv/bin
STUBS := .venv/micropython-stubs
ON_MICROPYTHON := firmware

# Real recordings for the tests, benchmarks and starter model. Tests that need them skip without.
COLLAR_DATA ?= $(abspath $(wildcard ../shared/data))
export COLLAR_DATA

.PHONY: install demo test lint

install: .venv/installed

.venv/installed: pyproject.toml uv.lock
	test -x $(BIN)/uv || { $(PYTHON) -m venv .venv && $(BIN)/pip install --quiet uv==0.14.0; }
	$(BIN)/uv sync --quiet --locked --inexact --compile-bytecode --python $(BIN)/python
	touch $@

$(STUBS): .venv/installed
	$(BIN)/uv export --quiet --frozen --only-group stubs \
		| $(BIN)/uv pip install --quiet --target $@ --requirements -
	touch $@

demo: install
	$(BIN)/collar demo

test: install
	$(BIN)/pytest --numprocesses auto --quiet

lint: install $(STUBS)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --config-file firmware/mypy.ini $(ON_MICROPYTHON)

.PHONY: starter
starter: install
	$(BIN)/collar train $(COLLAR_DATA)/one-dog --rate 100 --neck-axis any -o models/starter \
		--behaviours lying,sitting,walking,running --merge resting=lying,sitting
	rm -f models/starter/report.html
