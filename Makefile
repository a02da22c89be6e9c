SHELL := bash

# scripts/install-tools.sh links what it installs into this folder.
export PATH := $(or $(XDG_DATA_HOME),$(HOME)/.local/share)/loadgate/tools/bin:$(PATH)

# golangci-lint's cache holds absolute paths, so one shared between checkouts reports another's files.
export GOLANGCI_LINT_CACHE := $(CURDIR)/.cache/golangci-lint

# Vet is part of lint. A program built with -race otherwise sleeps for a second as it exits, and the
# tests start many.
GO_TEST := GORACE=atexit_sleep_ms=0 go test -race -count 1 -vet off
MODULES = $(dir $(shell find . -name go.mod -not -path '*/testdata/*' -not -path '*/node_modules/*'))
HEAVY_PACKAGES = $(sort $(dir $(shell grep -rlE '^//go:build .*heavy' --include '*_test.go' .)))

.PHONY: help build demo test test-heavy bench lint tools compilers

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1:/p' Makefile | awk -F: '{printf "  make %-11s %s\n", $$1, $$2}'

build: compilers ## Build bin/loadgate
	go build -o bin/loadgate ./cmd/loadgate

demo: tools ## Watch the bot catch a regression and pass its fix
	go run ./cmd/demo

# Most tests wait on other programs, so more run at once than there are cores. Those that time real
# requests run last, with the machine to themselves.
test: tools ## Run the tests with the race detector, real Postgres and real k6
	@scripts/require.sh node python3
	$(GO_TEST) -p 3 -parallel 6 -timeout 15m $$(go list ./... | grep -v '/internal/load/measure$$')
	$(GO_TEST) ./internal/load/measure

# One package at a time, since some of these measure at the default thresholds.
test-heavy: tools ## Run the tests named TestHeavy..., behind the build tag heavy
	@scripts/require.sh node npm python3
	variables=$$(scripts/install-heavy-tools.sh) && eval "$$variables" && \
		$(GO_TEST) -p 1 -timeout 25m -tags heavy -run '^TestHeavy' $(HEAVY_PACKAGES)

bench: tools ## Measure how often verdicts are right; pass flags in ARGS
	@scripts/require.sh node python3
	go run ./bench/verdicts $(ARGS)

lint: compilers ## Lint and type-check the Go of every module, tests included, and the JavaScript for k6
	@scripts/require.sh node npm
	@scripts/lint-js.sh
	@scripts/install-tools.sh golangci-lint
	@set -e; for module in $(MODULES); do \
		echo "lint $$module"; \
		(cd $$module && golangci-lint run --config '$(CURDIR)/.golangci.yml' ./... && go vet -tags heavy ./...); \
	done

tools: compilers ## Install k6, Postgres, MariaDB and, on Linux, bubblewrap, if they are missing
	@scripts/install-tools.sh k6 postgres mysql bubblewrap

compilers:
	@scripts/require.sh go git cc
