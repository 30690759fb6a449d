version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - gocritic
    - intrange
    - misspell
    - modernize
    - nolintlint
    - revive
    - thelper
    - unconvert
    - unparam
    - usetesting
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    thelper:
      test: {begin: false}
      tb: {name: false, begin: false}
      benchmark: {begin: false}
  exclusions:
    presets:
      - std-error-handling
formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/clustermeter/clustermeter
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
