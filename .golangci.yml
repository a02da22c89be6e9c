version: "2"

run:
  build-tags: [heavy]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
  settings:
    # An area of internal/ imports only the areas before it here. docs/internals.md draws them.
    depguard:
      rules:
        text:
          files: ["**/internal/text/**"]
          deny:
            - {pkg: github.com/loadgate/loadgate/internal/host}
            - {pkg: github.com/loadgate/loadgate/internal/repo}
            - {pkg: github.com/loadgate/loadgate/internal/impact}
            - {pkg: github.com/loadgate/loadgate/internal/load}
            - {pkg: github.com/loadgate/loadgate/internal/llm}
            - {pkg: github.com/loadgate/loadgate/internal/diagnosis}
            - {pkg: github.com/loadgate/loadgate/internal/run}
            - {pkg: github.com/loadgate/loadgate/internal/app}
            - {pkg: github.com/loadgate/loadgate/internal/cli}
        host:
          files: ["**/internal/host/**"]
          deny:
            - {pkg: github.com/loadgate/loadgate/internal/repo}
            - {pkg: github.com/loadgate/loadgate/internal/impact}
            - {pkg: github.com/loadgate/loadgate/internal/load}
            - {pkg: github.com/loadgate/loadgate/internal/llm}
            - {pkg: github.com/loadgate/loadgate/internal/diagnosis}
            - {pkg: github.com/loadgate/loadgate/internal/run}
            - {pkg: github.com/loadgate/loadgate/internal/app}
            - {pkg: github.com/loadgate/loadgate/internal/cli}
        repo:
          files: ["**/internal/repo/**"]
          deny:
            - {pkg: github.com/loadgate/loadgate/internal/impact}
            - {pkg: github.com/loadgate/loadgate/internal/load}
            - {pkg: github.com/loadgate/loadgate/internal/llm}
            - {pkg: github.com/loadgate/loadgate/internal/diagnosis}
            - {pkg: github.com/loadgate/loadgate/internal/run}
            - {pkg: github.com/loadgate/loadgate/internal/app}
            - {pkg: github.com/loadgate/loadgate/internal/cli}
        impact:
          files: ["**/internal/impact/**"]
          deny:
            - {pkg: github.com/loadgate/loadgate/internal/load}
            - {pkg: github.com/loadgate/loadgate/internal/llm}
            - {pkg: github.com/loadgate/loadgate/internal/diagnosis}
            - {pkg: github.com/loadgate/loadgate/internal/run}
            - {pkg: github.com/loadgate/loadgate/internal/app}
            - {pkg: github.com/loadgate/loadgate/internal/cli}
        load:
          files: ["**/internal/load/**"]
          deny:
            - {pkg: github.com/loadgate/loadgate/internal/llm}
            - {pkg: github.com/loadgate/loadgate/internal/diagnosis}
            - {pkg: github.com/loadgate/loadgate/internal/run}
            - {pkg: github.com/loadgate/loadgate/internal/app}
            - {pkg: github.com/loadgate/loadgate/internal/cli}
        llm:
          files: ["**/internal/llm/**"]
          deny:
            - {pkg: github.com/loadgate/loadgate/internal/diagnosis}
            - {pkg: github.com/loadgate/loadgate/internal/run}
            - {pkg: github.com/loadgate/loadgate/internal/app}
            - {pkg: github.com/loadgate/loadgate/internal/cli}
        diagnosis:
          files: ["**/internal/diagnosis/**"]
          deny:
            - {pkg: github.com/loadgate/loadgate/internal/run}
            - {pkg: github.com/loadgate/loadgate/internal/app}
            - {pkg: github.com/loadgate/loadgate/internal/cli}
        run:
          files: ["**/internal/run/**"]
          deny:
            - {pkg: github.com/loadgate/loadgate/internal/app}
            - {pkg: github.com/loadgate/loadgate/internal/cli}
        app:
          files: ["**/internal/app/**"]
          deny:
            - {pkg: github.com/loadgate/loadgate/internal/cli}
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling # unchecked Close, Flush, Remove and Fprint
    rules:
      # Exported names need a comment where they are a promise: outside internal/.
      - path: (^|/)(internal|bench|examples)/
        linters: [revive]
        text: "^exported: exported .* should have comment"

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
