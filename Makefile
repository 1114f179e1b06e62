VERSION  ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
PREFIX   ?= /usr/local
FUZZTIME ?= 10s

COMMANDS  := tracebuild qsnap tracedit tracelist simrun tracestat
PLATFORMS := linux-amd64 linux-arm64 darwin-amd64 darwin-arm64
BUILD     := go build -trimpath -ldflags '-s -w -X github.com/jobtrace/jobtrace/cmd/internal/cli.version=$(VERSION)'

SHELL := bash
export PATH := $(CURDIR)/bin:$(PATH)

.PHONY: build demo test docs lint fuzz bench share install dist clean

build:
	$(BUILD) -o bin/ ./cmd/...

demo: build
	set -o pipefail; tracebuild demo | tracedit --set qos=high | simrun | tracestat

# The slowest package starts first. Vetting is left to lint.
test:
	go test -count=1 -vet=off -timeout 20m $(TESTFLAGS) ./tests ./...

# Writes the pages of docs/reference that follow from the flags and the record types, and renews the figures
# in the examples of PAGES, as in make docs PAGES='tutorial|README'.
docs:
	go test -count=1 -vet=off ./tests -run 'TestReference$(if $(PAGES),|TestDocs/($(PAGES)))' -rewrite

# This includes gofmt and go vet.
lint:
	golangci-lint run --allow-parallel-runners ./...

# Go fuzzes one target at a time.
fuzz:
	@set -e; grep -rHo --include='*_test.go' '^func Fuzz[A-Za-z0-9_]*' cmd internal lib tests | sort | \
	while IFS=': ' read -r file _ target; do \
		echo "$$file: $$target"; \
		go test "./$${file%/*}" -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME); \
	done

# BENCH holds flags, such as BENCH='--scale 0.1 easy'; BENCH=--help lists them.
bench: build
	go run ./internal/bench $(BENCH)

# Man pages and completion, which the commands print from their flag definitions.
share: build
	mkdir -p dist/share/{man/man1,bash-completion/completions,zsh/site-functions,fish/vendor_completions.d}
	set -e; for name in $(COMMANDS); do \
		bin/$$name --man > dist/share/man/man1/$$name.1; \
		bin/$$name --completion bash > dist/share/bash-completion/completions/$$name; \
		bin/$$name --completion zsh > dist/share/zsh/site-functions/_$$name; \
		bin/$$name --completion fish > dist/share/fish/vendor_completions.d/$$name.fish; \
	done

install: share
	install -d "$(DESTDIR)$(PREFIX)/bin"
	install $(addprefix bin/,$(COMMANDS)) "$(DESTDIR)$(PREFIX)/bin"
	set -e; find dist/share -type f | while read -r file; do \
		target="$(DESTDIR)$(PREFIX)/$${file#dist/}"; \
		install -d "$${target%/*}"; \
		install -m 644 "$$file" "$$target"; \
	done

dist: share
	set -e; for platform in $(PLATFORMS); do \
		name=jobtrace-$(VERSION)-$$platform; \
		rm -rf dist/$$name; \
		CGO_ENABLED=0 GOOS=$${platform%-*} GOARCH=$${platform#*-} $(BUILD) -o dist/$$name/bin/ ./cmd/...; \
		cp -R dist/share README.md CHANGELOG.md docs dist/$$name/; \
		tar --owner=0 --group=0 --numeric-owner -C dist -czf dist/$$name.tar.gz $$name; \
		rm -r dist/$$name; \
	done
	cd dist && $(if $(shell command -v sha256sum),sha256sum,shasum -a 256) $(PLATFORMS:%=jobtrace-$(VERSION)-%.tar.gz) > SHA256SUMS

clean:
	rm -rf bin dist
