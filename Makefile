LINTER_VERSION := v2.15.0
LINTER := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/binlog2kafka-tests/golangci-lint-$(LINTER_VERSION)/golangci-lint

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
ARCHES ?= amd64 arm64
DIST ?= dist
# The profile has every library compiled again, which takes minutes. PROFILE=off spares that.
PROFILE ?= cmd/binlog2kafka/release.pgo
BUILD := CGO_ENABLED=0 go build -pgo=$(PROFILE) -trimpath -ldflags '-s -w -X main.release=$(VERSION)'

.PHONY: dist image docs dashboard build test race lint api vulnerabilities e2e e2e-buckets e2e-peers e2e-release e2e-versions e2e-large soak bench profile

build:
	$(BUILD) -o bin/ ./cmd/binlog2kafka

dist:
	set -e; for platform in $(PLATFORMS); do \
	  name=binlog2kafka-$(VERSION)-$${platform%/*}-$${platform#*/}; \
	  GOOS=$${platform%/*} GOARCH=$${platform#*/} $(BUILD) -o $(DIST)/$$name/ ./cmd/binlog2kafka; \
	  cp -R LICENSE README.md CHANGELOG.md docs $(DIST)/$$name/; \
	  tar -C $(DIST) -czf $(DIST)/$$name.tar.gz $$name; \
	  rm -r $(DIST)/$$name; \
	done
	cd $(DIST) && shasum -a 256 binlog2kafka-$(VERSION)-*.tar.gz >SHA256SUMS

# Builds the container images with no daemon. PUSH=NAME:TAG also pushes them.
image:
	set -e; for arch in $(ARCHES); do GOOS=linux GOARCH=$$arch $(BUILD) -o $(DIST)/image/$$arch/ ./cmd/binlog2kafka; done
	go run -C deploy/image . -folder $(abspath $(DIST)/image) -license $(abspath LICENSE) -version '$(VERSION)' -push '$(PUSH)' $(ARCHES)

# Writes what is made from the code: the manual's tables, and the chart's schema of settings.
docs:
	go test -count 1 ./config ./cmd/binlog2kafka ./internal/connector ./internal/format/connect/transform -run 'TheManualHas|TheChartKnows' -update

dashboard:
	go run -C deploy/dashboard . >deploy/helm/binlog2kafka/files/dashboard.json

test:
	go test ./...

# All of the whole replays take over five minutes under the detector. These run each goroutine.
RACY := TopicHolds|PartsAreCut|LostRequest|InDoubt|Outage|Throttling|TwoInstances|AStopCommits|Following|BatchesGrow|VerifyForetells|MissingTopicCut|KeyChange|OneDefinition|ArrivesLater|InFlight|OfAWindow|CreatedTogether|InEveryFormat|FoundByContent|AroundAnOutage|PlansFit|RunsChange|SharedPrograms
race:
	go test -race -run '$(RACY)' ./exporter ./internal/audit ./internal/compare ./internal/format ./internal/format/debezium ./internal/kafka ./internal/pipeline ./internal/sink ./internal/source/... ./internal/takeover/...
	go test -race -run Ahead ./parser
	go test -race ./cmd/... ./internal/replica ./internal/serve/... ./internal/storage/... ./metrics

# Fails if a program that was written against a release would no longer compile.
api:
	.ci/api

vulnerabilities:
	.ci/vulnerabilities

lint: $(LINTER)
	go vet -tags e2e ./...
	$(LINTER) run
	for module in deploy/dashboard deploy/image bench; do (cd $$module && go vet ./... && $(LINTER) run) || exit; done

PEER_TESTS := EachRestart|TakingOverFromDebezium|RepairingAnOlder|OfAnOlderDebezium|Mishap|SnapshotOfOtherConnectors|FlinksDecoders|Serving(Other|Maxwell|Canal|Flink)

# Installs and starts real Apache Kafka, MySQL and MariaDB, and runs the tests that need them.
# Most of them wait for a server, so more run at once than there are cores. No JVM lives long enough to repay its second compiler.
e2e:
	JAVA_TOOL_OPTIONS='-XX:TieredStopAtLevel=1 -XX:+UseSerialGC' .ci/with-servers go test -tags e2e -count 1 -parallel 4 -timeout 22m \
	  -skip '$(PEER_TESTS)|RealBuckets|ReleasedBinaries|Arm64Image' ./internal/e2e ./internal/schema ./internal/sqltext ./parser/charset

# Installs and starts SeaweedFS, Azurite and fake-gcs-server, and reads each through every fault.
e2e-buckets:
	TEST_SERVERS=$$(BUCKETS=1 .ci/install) go test -tags e2e -count 1 -run RealBuckets ./internal/e2e

# Runs more versions of Debezium, and Flink's decoders, which would take CI past its time.
e2e-peers:
	.ci/with-servers go test -tags e2e -count 1 -timeout 45m -run '$(PEER_TESTS)' ./internal/e2e

# Builds as a release does, and for arm64, which compiles every library again. It runs the results outside the checkout.
e2e-release:
	QEMU=1 .ci/with-servers go test -tags e2e -count 1 -timeout 25m -run 'ReleasedBinaries|Arm64Image' ./internal/e2e

# Runs the scenarios and the random tests on the releases that write their logs otherwise than their neighbours.
e2e-versions:
	ALL_SERVERS=1 TEST_VERSIONS='8.0.19 8.0.21 9.7 mariadb-11.8' .ci/with-servers .ci/versions

# Replays a transaction of over 5 GiB. It needs 25 GB of temporary space.
e2e-large:
	.ci/with-servers go test -tags e2e -count 1 -timeout 60m -v ./internal/e2e -run LargerThanMemory -transaction-mib 5200

# The long form of the tests in docs/guarantees.md.
SEED ?= 1
soak:
	.ci/with-servers go test -tags e2e -count 1 -timeout 90m -v ./internal/e2e -run 'RandomWorkloads|UnderFire|UnderLoad' \
	  -seed $(SEED) -row-changes 1000000 -setups 3 -faults 200
	.ci/with-servers go test -tags e2e -count 1 -timeout 60m -v ./internal/e2e -run HealingRandomOutages -seed $(SEED) -outages 104
	.ci/fuzz 10m

# Times the program against its peers, as docs/performance.md describes.
bench:
	bench/run $(BENCH_FLAGS)

$(LINTER):
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINTER_VERSION)

# Records the profile that releases are compiled by. Do it when the code that each row goes through has changed.
profile:
	bench/profile cmd/binlog2kafka/release.pgo
