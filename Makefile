VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
BUILD := CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X main.version=$(VERSION)'
LINT := bin/golangci-lint-v2.15.0
PLATFORMS := linux-amd64 linux-arm64 darwin-amd64 darwin-arm64 windows-amd64
POSTGRES_VERSIONS := 13 18
# The race detector needs a C compiler. Without one the tests still run.
RACE := $(if $(filter 1,$(shell go env CGO_ENABLED)),-race)
# The race detector would otherwise sleep for a second at each exit, and it makes garbage collection dear.
TEST := GORACE=atexit_sleep_ms=0 GOGC=400 go test $(RACE) -p 2 -timeout 30m
# The longest searches, which would take make test past three minutes.
SLOW := TestShortcutsLoseNoOutcome|TestScanRecordedRequests|TestVerdicts/^served_
SLOW := $(SLOW)|TestCases/^(three-waiters|middle-victim|zombie-lease|nested-locks|retries|rows-reordered).sql
SLOW := $(SLOW)|TestAnswers/^(two-wallets|job-queue|on-call|meeting-room|class-size)|TestScripts/^(exercises|workshop)$$

.PHONY: help run build install test test-slow test-overlap test-browser test-php test-orm test-apps test-workshop test-versions lint bench dist

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-14s %s\n", $$1, $$2 }' Makefile

run: build ## Show the demo: naive code oversells while the fixes hold
	@bin/racedemo oversell --workers 50

build: ## Build bin/racedemo
	@$(BUILD) -o bin/ ./cmd/racedemo

install: ## Install racedemo in Go's bin directory
	go install -ldflags '-X main.version=$(VERSION)' ./cmd/racedemo

test: ## Run the tests, on a private PostgreSQL
	$(TEST) -skip '$(SLOW)' ./...

test-slow: ## Run the longest searches, which make test leaves out
	$(TEST) -run '$(SLOW)' ./...

test-overlap: ## Compare check with real overlap on many generated races
	go test -count 1 -timeout 60m ./internal/explore/overlap -races 600 -rounds 40

test-browser: ## Test the HTML page (needs Chromium)
	$(TEST) -tags browser ./internal/report/page

test-php: ## Test the Eloquent example (needs php, php-pgsql, php-illuminate-database)
	$(TEST) -tags php ./examples/...

test-orm: ## Test how fixes are spelled (needs test-php's packages, ruby-activerecord, ruby-pg, python3-django, python3-psycopg2)
	go test -tags orm -count 1 -run Spellings ./internal/features/fix

test-apps: examples/testdata/apps/node_modules examples/shop/node_modules ## Race real libraries; SHORT=1 for a quick part (needs Node, a JDK, pgjdbc; in full, Rust)
	go test -tags apps -count 1 -p 1 -timeout 60m $(if $(SHORT),-short) ./examples/...

test-workshop: ## Grade the exercises in every language; SHORT=1 for a quick part (needs Eloquent, Active Record, Django)
	go test -tags orm -count 1 -timeout 60m $(if $(SHORT),-short) ./internal/features/workshop

%/node_modules: %/package.json
	cd $* && npm install --ignore-scripts --no-audit --no-fund --no-package-lock
	touch $@

test-versions: $(POSTGRES_VERSIONS:%=bin/postgres-%) ## Run the tests on PostgreSQL 13 and 18 (needs micromamba)
	for dir in $^; do RACEDEMO_PG_BIN="$(CURDIR)/$$dir/bin" $(TEST) -count 1 ./... || exit; done

bin/postgres-%:
	micromamba create --yes --quiet --prefix "$(CURDIR)/$@" --channel conda-forge postgresql=$*

lint: $(LINT) ## Run the linters and the format check
	$(LINT) run ./...

$(LINT):
	GOBIN="$(CURDIR)/bin" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(@:bin/golangci-lint-%=%)
	mv bin/golangci-lint $@

bench: build ## Time racedemo beside PostgreSQL's own tools (needs pg_config and isolationtester)
	go test -tags speed -run '^$$' -bench . -benchtime 1x ./cmd/racedemo/speed

dist: build ## Build archives for Linux, macOS and Windows in dist/
	rm -rf dist
	mkdir -p dist/completions
	for shell in bash zsh fish powershell; do bin/racedemo completion $$shell > dist/completions/racedemo.$$shell || exit; done
	for platform in $(PLATFORMS); do \
	  name=racedemo-$(VERSION)-$$platform; mkdir dist/$$name && cp -R LICENSE README.md docs dist/completions dist/$$name && \
	  GOOS=$${platform%-*} GOARCH=$${platform#*-} $(BUILD) -o dist/$$name/ ./cmd/racedemo && \
	  tar -C dist -czf dist/$$name.tar.gz $$name && rm -r dist/$$name || exit; \
	done
	rm -r dist/completions
	cd dist && shasum -a 256 *.tar.gz > SHA256SUMS
