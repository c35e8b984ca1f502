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
          files: ["!$test", "!**/internal/demo/**", "!**/internal/testserver/**"]
          deny:
            - pkg: github.com/twmb/franz-go
              desc: only tests and the demo may use franz-go
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/binlog2kafka/binlog2kafka]
