PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
PORTRAIT := "$$($(BIN)/python -c 'from facewire.models.samples import sample_portrait; print(sample_portrait())')"

.PHONY: demo test

demo: .venv/has-demo
	mkdir -p demo
	cp $(PORTRAIT) demo/portrait.jpg
	$(BIN)/face-encode demo/portrait.jpg -f
	$(BIN)/face-decode demo/portrait.face -f
	$(BIN)/face-link demo --seconds 20 --record demo/side-by-side.mp4 -f

test: .venv/has-test
	$(BIN)/python -m pytest

.venv/has-%: pyproject.toml setup.py
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
