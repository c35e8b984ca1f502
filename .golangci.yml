version: "2"
run:
  build-tags: [e2e]
linters:
  enable:
    - bodyclose
    - containedctx
    - copyloopvar
    - depguard
    - errorlint
    - funlen
    - intrange
    - misspell
    - modernize
    - noctx
    - nolintlint
    - revive
    - testifylint
    - unconvert
    - unparam
    - usetesting
  settings:
    funlen:
      lines: 80
      statements: -1
    depguard:
      rules:
        kafka-go-for-the-product:
          files: ["!$test", "!**/internal/demo/**", "!**/internal/testserver/**", "!**/internal/testrun/**"]
          deny:
            - pkg: github.com/twmb/franz-go
              desc: only tests and the demo may use franz-go
        # Imports run down the list in docs/architecture.md. A $ ends a package that may be imported without its folders.
        parser:
          files: ["**/parser/**", "!$test"]
          list-mode: lax
          deny: &project [{pkg: github.com/binlog2kafka/binlog2kafka, desc: it would import upwards or sideways}]
          allow:
            - github.com/binlog2kafka/binlog2kafka/parser
            - github.com/binlog2kafka/binlog2kafka/internal/jsontext
            - github.com/binlog2kafka/binlog2kafka/internal/release
        txn:
          files: ["**/txn/**", "!$test"]
          list-mode: lax
          deny: *project
          allow:
            - github.com/binlog2kafka/binlog2kafka/parser
            - github.com/binlog2kafka/binlog2kafka/internal/spill
            - github.com/binlog2kafka/binlog2kafka/internal/sqltext
            - github.com/binlog2kafka/binlog2kafka/internal/cache
            - github.com/binlog2kafka/binlog2kafka/internal/release
        storage:
          files: ["**/internal/storage/**", "!$test"]
          list-mode: lax
          deny: *project
          allow:
            - github.com/binlog2kafka/binlog2kafka/internal/storage$
        bundle:
          files: ["**/internal/bundle/**", "**/internal/compression/**", "!$test"]
          list-mode: lax
          deny: *project
          allow:
            - github.com/binlog2kafka/binlog2kafka/parser
            - github.com/binlog2kafka/binlog2kafka/internal/compression
            - github.com/binlog2kafka/binlog2kafka/internal/spill
            - github.com/binlog2kafka/binlog2kafka/internal/storage$
        archive:
          files: ["**/internal/archive/**", "!$test"]
          list-mode: lax
          deny: *project
          allow:
            - github.com/binlog2kafka/binlog2kafka/parser
            - github.com/binlog2kafka/binlog2kafka/internal/bundle
            - github.com/binlog2kafka/binlog2kafka/internal/compression
            - github.com/binlog2kafka/binlog2kafka/internal/memory
            - github.com/binlog2kafka/binlog2kafka/internal/spill
            - github.com/binlog2kafka/binlog2kafka/internal/storage$
        schema:
          files: ["**/internal/schema/**", "!$test"]
          list-mode: lax
          deny: *project
          allow:
            - github.com/binlog2kafka/binlog2kafka/parser
            - github.com/binlog2kafka/binlog2kafka/txn
            - github.com/binlog2kafka/binlog2kafka/internal/archive
            - github.com/binlog2kafka/binlog2kafka/internal/bundle
            - github.com/binlog2kafka/binlog2kafka/internal/cache
            - github.com/binlog2kafka/binlog2kafka/internal/compression
            - github.com/binlog2kafka/binlog2kafka/internal/release
            - github.com/binlog2kafka/binlog2kafka/internal/sqltext
            - github.com/binlog2kafka/binlog2kafka/internal/storage$
        filter:
          files: ["**/internal/filter/**", "!$test"]
          list-mode: lax
          deny: *project
          allow:
            - github.com/binlog2kafka/binlog2kafka/parser
            - github.com/binlog2kafka/binlog2kafka/internal/javatext
            - github.com/binlog2kafka/binlog2kafka/internal/sqltext
        format:
          files: ["**/internal/format/**", "!$test"]
          list-mode: lax
          deny: *project
          allow:
            - github.com/binlog2kafka/binlog2kafka/parser
            - github.com/binlog2kafka/binlog2kafka/txn
            - github.com/binlog2kafka/binlog2kafka/internal/cache
            - github.com/binlog2kafka/binlog2kafka/internal/filter
            - github.com/binlog2kafka/binlog2kafka/internal/format$
            - github.com/binlog2kafka/binlog2kafka/internal/format/connect$
            - github.com/binlog2kafka/binlog2kafka/internal/format/value
            - github.com/binlog2kafka/binlog2kafka/internal/javatext
            - github.com/binlog2kafka/binlog2kafka/internal/jsontext
            - github.com/binlog2kafka/binlog2kafka/internal/memory
            - github.com/binlog2kafka/binlog2kafka/internal/properties
            - github.com/binlog2kafka/binlog2kafka/internal/schema
            - github.com/binlog2kafka/binlog2kafka/internal/sqltext
        config:
          files: ["**/config/**", "!$test"]
          list-mode: lax
          deny: *project
          allow:
            - github.com/binlog2kafka/binlog2kafka/parser
            - github.com/binlog2kafka/binlog2kafka/internal/archive
            - github.com/binlog2kafka/binlog2kafka/internal/filter
            - github.com/binlog2kafka/binlog2kafka/internal/format
        kafka:
          files: ["**/internal/kafka/**", "!$test"]
          list-mode: lax
          deny: *project
          allow:
            - github.com/binlog2kafka/binlog2kafka/config
            - github.com/binlog2kafka/binlog2kafka/internal/clock
            - github.com/binlog2kafka/binlog2kafka/internal/credentials
        checkpoint:
          files: ["**/internal/checkpoint/**", "!$test"]
          list-mode: lax
          deny: *project
          allow:
            - github.com/binlog2kafka/binlog2kafka/config
            - github.com/binlog2kafka/binlog2kafka/parser
            - github.com/binlog2kafka/binlog2kafka/txn
            - github.com/binlog2kafka/binlog2kafka/internal/archive
            - github.com/binlog2kafka/binlog2kafka/internal/compression
            - github.com/binlog2kafka/binlog2kafka/internal/filter
            - github.com/binlog2kafka/binlog2kafka/internal/format$
            - github.com/binlog2kafka/binlog2kafka/internal/schema
            - github.com/binlog2kafka/binlog2kafka/internal/storage$
        source:
          files: ["**/internal/source/**", "!$test"]
          list-mode: lax
          deny: *project
          allow:
            - github.com/binlog2kafka/binlog2kafka/config
            - github.com/binlog2kafka/binlog2kafka/metrics
            - github.com/binlog2kafka/binlog2kafka/parser
            - github.com/binlog2kafka/binlog2kafka/txn
            - github.com/binlog2kafka/binlog2kafka/internal/archive
            - github.com/binlog2kafka/binlog2kafka/internal/bundle
            - github.com/binlog2kafka/binlog2kafka/internal/checkpoint
            - github.com/binlog2kafka/binlog2kafka/internal/clock
            - github.com/binlog2kafka/binlog2kafka/internal/compression
            - github.com/binlog2kafka/binlog2kafka/internal/filter
            - github.com/binlog2kafka/binlog2kafka/internal/memory
            - github.com/binlog2kafka/binlog2kafka/internal/schema
            - github.com/binlog2kafka/binlog2kafka/internal/sqltext
            - github.com/binlog2kafka/binlog2kafka/internal/source$
            - github.com/binlog2kafka/binlog2kafka/internal/storage
        pipeline:
          files: ["**/internal/pipeline/**", "!$test"]
          list-mode: lax
          deny: *project
          allow:
            - github.com/binlog2kafka/binlog2kafka/config
            - github.com/binlog2kafka/binlog2kafka/metrics
            - github.com/binlog2kafka/binlog2kafka/parser
            - github.com/binlog2kafka/binlog2kafka/txn
            - github.com/binlog2kafka/binlog2kafka/internal/cache
            - github.com/binlog2kafka/binlog2kafka/internal/checkpoint
            - github.com/binlog2kafka/binlog2kafka/internal/clock
            - github.com/binlog2kafka/binlog2kafka/internal/filter
            - github.com/binlog2kafka/binlog2kafka/internal/format$
            - github.com/binlog2kafka/binlog2kafka/internal/memory
            - github.com/binlog2kafka/binlog2kafka/internal/schema
            - github.com/binlog2kafka/binlog2kafka/internal/source$
        sink:
          files: ["**/internal/sink/**", "!$test"]
          list-mode: lax
          deny: *project
          allow:
            - github.com/binlog2kafka/binlog2kafka/config
            - github.com/binlog2kafka/binlog2kafka/metrics
            - github.com/binlog2kafka/binlog2kafka/parser
            - github.com/binlog2kafka/binlog2kafka/internal/cache
            - github.com/binlog2kafka/binlog2kafka/internal/checkpoint
            - github.com/binlog2kafka/binlog2kafka/internal/format$
            - github.com/binlog2kafka/binlog2kafka/internal/jsontext
            - github.com/binlog2kafka/binlog2kafka/internal/kafka
            - github.com/binlog2kafka/binlog2kafka/internal/pipeline
        registry:
          files: ["**/internal/registry/**", "!$test"]
          list-mode: lax
          deny: *project
          allow:
            - github.com/binlog2kafka/binlog2kafka/internal/cache
            - github.com/binlog2kafka/binlog2kafka/config
            - github.com/binlog2kafka/binlog2kafka/internal/jsontext
            - github.com/binlog2kafka/binlog2kafka/internal/rest
        connector:
          files: ["**/internal/connector/**", "!$test"]
          list-mode: lax
          deny: *project
          allow:
            - github.com/binlog2kafka/binlog2kafka/config
            - github.com/binlog2kafka/binlog2kafka/internal/credentials
            - github.com/binlog2kafka/binlog2kafka/internal/format/connect
            - github.com/binlog2kafka/binlog2kafka/internal/format/debezium
            - github.com/binlog2kafka/binlog2kafka/internal/javatext
            - github.com/binlog2kafka/binlog2kafka/internal/jsontext
            - github.com/binlog2kafka/binlog2kafka/internal/format$
            - github.com/binlog2kafka/binlog2kafka/internal/properties
            - github.com/binlog2kafka/binlog2kafka/internal/registry
            - github.com/binlog2kafka/binlog2kafka/internal/rest
            - github.com/binlog2kafka/binlog2kafka/internal/storage$
        compare:
          files: ["**/internal/compare/**", "!$test"]
          list-mode: lax
          deny: *project
          allow:
            - github.com/binlog2kafka/binlog2kafka/parser
            - github.com/binlog2kafka/binlog2kafka/txn
            - github.com/binlog2kafka/binlog2kafka/internal/archive
            - github.com/binlog2kafka/binlog2kafka/internal/format$
            - github.com/binlog2kafka/binlog2kafka/internal/format/value
            - github.com/binlog2kafka/binlog2kafka/internal/jsontext
            - github.com/binlog2kafka/binlog2kafka/internal/kafka
            - github.com/binlog2kafka/binlog2kafka/internal/spill
        failure:
          files: ["**/internal/failure/**", "!$test"]
          list-mode: lax
          deny: *project
          allow:
            - github.com/binlog2kafka/binlog2kafka/config
            - github.com/binlog2kafka/binlog2kafka/parser
            - github.com/binlog2kafka/binlog2kafka/txn
            - github.com/binlog2kafka/binlog2kafka/internal/archive
            - github.com/binlog2kafka/binlog2kafka/internal/kafka
            - github.com/binlog2kafka/binlog2kafka/internal/schema
            - github.com/binlog2kafka/binlog2kafka/internal/storage$
        replay:
          files: ["**/internal/replay/**", "!$test"]
          list-mode: lax
          deny: *project
          allow:
            - github.com/binlog2kafka/binlog2kafka/config
            - github.com/binlog2kafka/binlog2kafka/metrics
            - github.com/binlog2kafka/binlog2kafka/parser
            - github.com/binlog2kafka/binlog2kafka/internal/archive
            - github.com/binlog2kafka/binlog2kafka/internal/checkpoint
            - github.com/binlog2kafka/binlog2kafka/internal/failure
            - github.com/binlog2kafka/binlog2kafka/internal/format$
            - github.com/binlog2kafka/binlog2kafka/internal/kafka
            - github.com/binlog2kafka/binlog2kafka/internal/memory
            - github.com/binlog2kafka/binlog2kafka/internal/pipeline
            - github.com/binlog2kafka/binlog2kafka/internal/schema
            - github.com/binlog2kafka/binlog2kafka/internal/sink
            - github.com/binlog2kafka/binlog2kafka/internal/source$
            - github.com/binlog2kafka/binlog2kafka/internal/source/binlog
            - github.com/binlog2kafka/binlog2kafka/internal/source/snapshot
            - github.com/binlog2kafka/binlog2kafka/internal/spill
        takeover:
          files: ["**/internal/takeover/**", "!$test"]
          list-mode: lax
          deny: *project
          allow:
            - github.com/binlog2kafka/binlog2kafka/config
            - github.com/binlog2kafka/binlog2kafka/metrics
            - github.com/binlog2kafka/binlog2kafka/parser
            - github.com/binlog2kafka/binlog2kafka/txn
            - github.com/binlog2kafka/binlog2kafka/internal/archive
            - github.com/binlog2kafka/binlog2kafka/internal/checkpoint
            - github.com/binlog2kafka/binlog2kafka/internal/compare
            - github.com/binlog2kafka/binlog2kafka/internal/filter
            - github.com/binlog2kafka/binlog2kafka/internal/format$
            - github.com/binlog2kafka/binlog2kafka/internal/format/connect$
            - github.com/binlog2kafka/binlog2kafka/internal/format/debezium
            - github.com/binlog2kafka/binlog2kafka/internal/format/value
            - github.com/binlog2kafka/binlog2kafka/internal/javatext
            - github.com/binlog2kafka/binlog2kafka/internal/jsontext
            - github.com/binlog2kafka/binlog2kafka/internal/kafka
            - github.com/binlog2kafka/binlog2kafka/internal/memory
            - github.com/binlog2kafka/binlog2kafka/internal/pipeline
            - github.com/binlog2kafka/binlog2kafka/internal/replay
            - github.com/binlog2kafka/binlog2kafka/internal/schema
            - github.com/binlog2kafka/binlog2kafka/internal/source$
            - github.com/binlog2kafka/binlog2kafka/internal/source/binlog
            - github.com/binlog2kafka/binlog2kafka/internal/storage$
            - github.com/binlog2kafka/binlog2kafka/internal/takeover/shape
        setup:
          files: ["**/internal/setup/**", "!$test"]
          list-mode: lax
          deny: *project
          allow:
            - github.com/binlog2kafka/binlog2kafka/config
            - github.com/binlog2kafka/binlog2kafka/metrics
            - github.com/binlog2kafka/binlog2kafka/internal/checkpoint
            - github.com/binlog2kafka/binlog2kafka/internal/connector
            - github.com/binlog2kafka/binlog2kafka/internal/failure
            - github.com/binlog2kafka/binlog2kafka/internal/filter
            - github.com/binlog2kafka/binlog2kafka/internal/format$
            - github.com/binlog2kafka/binlog2kafka/internal/format/canal
            - github.com/binlog2kafka/binlog2kafka/internal/format/connect$
            - github.com/binlog2kafka/binlog2kafka/internal/format/debezium
            - github.com/binlog2kafka/binlog2kafka/internal/format/maxwell
            - github.com/binlog2kafka/binlog2kafka/internal/format/transaction
            - github.com/binlog2kafka/binlog2kafka/internal/kafka
            - github.com/binlog2kafka/binlog2kafka/internal/pipeline
            - github.com/binlog2kafka/binlog2kafka/internal/registry
            - github.com/binlog2kafka/binlog2kafka/internal/replay
            - github.com/binlog2kafka/binlog2kafka/internal/sink
            - github.com/binlog2kafka/binlog2kafka/internal/source$
            - github.com/binlog2kafka/binlog2kafka/internal/source/binlog
            - github.com/binlog2kafka/binlog2kafka/internal/storage$
            - github.com/binlog2kafka/binlog2kafka/internal/takeover$
        target:
          files: ["**/internal/target/**", "!$test"]
          list-mode: lax
          deny: *project
          allow:
            - github.com/binlog2kafka/binlog2kafka/config
            - github.com/binlog2kafka/binlog2kafka/parser
            - github.com/binlog2kafka/binlog2kafka/internal/checkpoint
            - github.com/binlog2kafka/binlog2kafka/internal/clock
            - github.com/binlog2kafka/binlog2kafka/internal/connector
            - github.com/binlog2kafka/binlog2kafka/internal/kafka
            - github.com/binlog2kafka/binlog2kafka/internal/takeover$
        audit:
          files: ["**/internal/audit/**", "!$test"]
          list-mode: lax
          deny: *project
          allow:
            - github.com/binlog2kafka/binlog2kafka/config
            - github.com/binlog2kafka/binlog2kafka/metrics
            - github.com/binlog2kafka/binlog2kafka/parser
            - github.com/binlog2kafka/binlog2kafka/txn
            - github.com/binlog2kafka/binlog2kafka/internal/archive
            - github.com/binlog2kafka/binlog2kafka/internal/checkpoint
            - github.com/binlog2kafka/binlog2kafka/internal/clock
            - github.com/binlog2kafka/binlog2kafka/internal/compare
            - github.com/binlog2kafka/binlog2kafka/internal/failure
            - github.com/binlog2kafka/binlog2kafka/internal/format$
            - github.com/binlog2kafka/binlog2kafka/internal/format/debezium
            - github.com/binlog2kafka/binlog2kafka/internal/kafka
            - github.com/binlog2kafka/binlog2kafka/internal/memory
            - github.com/binlog2kafka/binlog2kafka/internal/pipeline
            - github.com/binlog2kafka/binlog2kafka/internal/replay
            - github.com/binlog2kafka/binlog2kafka/internal/schema
            - github.com/binlog2kafka/binlog2kafka/internal/setup
            - github.com/binlog2kafka/binlog2kafka/internal/sink
            - github.com/binlog2kafka/binlog2kafka/internal/source$
            - github.com/binlog2kafka/binlog2kafka/internal/source/binlog
            - github.com/binlog2kafka/binlog2kafka/internal/spill
            - github.com/binlog2kafka/binlog2kafka/internal/takeover$
            - github.com/binlog2kafka/binlog2kafka/internal/target
        serve:
          files: ["**/internal/serve/**", "!$test"]
          list-mode: lax
          deny: *project
          allow:
            - github.com/binlog2kafka/binlog2kafka/config
            - github.com/binlog2kafka/binlog2kafka/metrics
            - github.com/binlog2kafka/binlog2kafka/parser
            - github.com/binlog2kafka/binlog2kafka/parser/charset
            - github.com/binlog2kafka/binlog2kafka/txn
            - github.com/binlog2kafka/binlog2kafka/internal/archive
            - github.com/binlog2kafka/binlog2kafka/internal/checkpoint
            - github.com/binlog2kafka/binlog2kafka/internal/clock
            - github.com/binlog2kafka/binlog2kafka/internal/credentials
            - github.com/binlog2kafka/binlog2kafka/internal/release
            - github.com/binlog2kafka/binlog2kafka/internal/schema
            - github.com/binlog2kafka/binlog2kafka/internal/serve/query
            - github.com/binlog2kafka/binlog2kafka/internal/serve/wire
            - github.com/binlog2kafka/binlog2kafka/internal/setup
            - github.com/binlog2kafka/binlog2kafka/internal/source/binlog
            - github.com/binlog2kafka/binlog2kafka/internal/spill
            - github.com/binlog2kafka/binlog2kafka/internal/sqltext
            - github.com/binlog2kafka/binlog2kafka/internal/takeover$
        repair:
          files: ["**/internal/repair/**", "!$test"]
          list-mode: lax
          deny: *project
          allow:
            - github.com/binlog2kafka/binlog2kafka/config
            - github.com/binlog2kafka/binlog2kafka/metrics
            - github.com/binlog2kafka/binlog2kafka/parser
            - github.com/binlog2kafka/binlog2kafka/txn
            - github.com/binlog2kafka/binlog2kafka/internal/audit
            - github.com/binlog2kafka/binlog2kafka/internal/checkpoint
            - github.com/binlog2kafka/binlog2kafka/internal/clock
            - github.com/binlog2kafka/binlog2kafka/internal/compare
            - github.com/binlog2kafka/binlog2kafka/internal/failure
            - github.com/binlog2kafka/binlog2kafka/internal/format$
            - github.com/binlog2kafka/binlog2kafka/internal/format/connect$
            - github.com/binlog2kafka/binlog2kafka/internal/format/debezium
            - github.com/binlog2kafka/binlog2kafka/internal/jsontext
            - github.com/binlog2kafka/binlog2kafka/internal/kafka
            - github.com/binlog2kafka/binlog2kafka/internal/pipeline
            - github.com/binlog2kafka/binlog2kafka/internal/replay
            - github.com/binlog2kafka/binlog2kafka/internal/schema
            - github.com/binlog2kafka/binlog2kafka/internal/setup
            - github.com/binlog2kafka/binlog2kafka/internal/sink
            - github.com/binlog2kafka/binlog2kafka/internal/source$
            - github.com/binlog2kafka/binlog2kafka/internal/source/binlog
            - github.com/binlog2kafka/binlog2kafka/internal/source/snapshot
            - github.com/binlog2kafka/binlog2kafka/internal/takeover$
            - github.com/binlog2kafka/binlog2kafka/internal/target
        exporter:
          files: ["**/exporter/**", "!$test"]
          list-mode: lax
          deny: *project
          allow:
            - github.com/binlog2kafka/binlog2kafka/config
            - github.com/binlog2kafka/binlog2kafka/metrics
            - github.com/binlog2kafka/binlog2kafka/parser
            - github.com/binlog2kafka/binlog2kafka/internal/checkpoint
            - github.com/binlog2kafka/binlog2kafka/internal/failure
            - github.com/binlog2kafka/binlog2kafka/internal/jsontext
            - github.com/binlog2kafka/binlog2kafka/internal/repair
            - github.com/binlog2kafka/binlog2kafka/internal/replay
            - github.com/binlog2kafka/binlog2kafka/internal/setup
            - github.com/binlog2kafka/binlog2kafka/internal/sink
            - github.com/binlog2kafka/binlog2kafka/internal/takeover$
        only-debezium-knows-connect:
          files: ["**/internal/format/**", "!**/internal/format/debezium/**", "!**/internal/format/connect/**", "!$test"]
          deny: [{pkg: github.com/binlog2kafka/binlog2kafka/internal/format/connect, desc: it is for Debezium's format alone}]
        nothing-imports-the-wiring:
          files: ["**/internal/**", "**/metrics/**", "!**/internal/report/**", "!**/internal/testrun/**", "!$test"]
          deny: [{pkg: github.com/binlog2kafka/binlog2kafka/exporter, desc: it only joins the parts}]
        helpers-are-for-tests:
          files: ["!$test", "!**/internal/testrun/**", "!**/internal/testserver/**", "!**/internal/conformance/**", "!**/internal/binlogtest/**"]
          deny: [{pkg: github.com/binlog2kafka/binlog2kafka/internal/test, desc: it is for tests}]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/binlog2kafka/binlog2kafka]
