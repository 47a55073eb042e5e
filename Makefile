PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint pytest bench generated habits tokens token-weights

demo: $(VENV)/.product
	$(BIN)/cachecast run scenarios/endpoint-quiet.yaml

test: $(VENV)/.dev
	$(MAKE) --no-print-directory -j2 lint pytest

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

# Many tests start a process, and each would otherwise compile all that it imports.
pytest: $(VENV)/.dev
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -q -n 2 --dist worksteal

bench: $(VENV)/.product
	$(BIN)/python -m pip install -q -e ".[peers,example]"
	$(BIN)/python benchmarks/run.py
	$(BIN)/python benchmarks/commands.py
	$(BIN)/python benchmarks/endpoint.py

# The README's chart and the JSON Schema.
generated: $(VENV)/.product
	$(BIN)/cachecast sweep src/cachecast/templates/endpoint.yaml \
		--vary traffic.rate=100/month..1M/month --plot docs/sweep.svg >/dev/null
	$(BIN)/python -m cachecast.scenario.json_schema >src/cachecast/scenario.schema.json

# The default habits of agents, from the public logs in CACHECAST_DATA.
habits: $(VENV)/.product
	$(BIN)/python benchmarks/habits.py >habits.json.new
	mv habits.json.new src/cachecast/replaying/habits.json

# The overheads of chat templates, from the recordings in CACHECAST_DATA.
tokens: $(VENV)/.product
	$(BIN)/python benchmarks/tokens.py >overheads.json.new
	mv overheads.json.new src/cachecast/wire/tokens/overheads.json

# The weights of text, from the file SAMPLES that benchmarks/token_samples.py wrote.
token-weights: $(VENV)/.product
	$(BIN)/python benchmarks/token_weights.py $(SAMPLES) >text_weights.json.new
	mv text_weights.json.new src/cachecast/wire/tokens/text_weights.json

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.product: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q --no-compile -e ".[dev]"
	touch $@
