LINTER_VERSION := v2.15.0
LINTER := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/binlog2kafka-tests/golangci-lint-$(LINTER_VERSION)/golangci-lint

.PHONY: build test lint e2e e2e-large

build:
	go build -o bin/ ./cmd/binlog2kafka

test:
	go test ./...

lint: $(LINTER)
	go vet -tags e2e ./...
	$(LINTER) run

# Installs and starts real Apache Kafka, MySQL and MariaDB, and runs the tests that need them.
e2e:
	.ci/with-servers go test -tags e2e -count 1 -p 1 -timeout 15m ./internal/e2e ./internal/schema ./parser/charset

# Replays a transaction of over 5 GiB. It needs 25 GB of temporary space.
e2e-large:
	.ci/with-servers go test -tags e2e -count 1 -timeout 60m -v ./internal/e2e -run LargerThanMemory -transaction-mib 5200

$(LINTER):
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINTER_VERSION)
