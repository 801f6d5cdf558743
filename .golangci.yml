version: "2"
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, gocritic, intrange, lll, misspell, nolintlint, revive, unconvert, unparam, usestdlibvars]
  settings:
    lll:
      line-length: 140
    misspell:
      ignore-rules: [creater] # Kubernetes' spelling, in the interfaces that we implement.
  exclusions:
    generated: strict
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [kinship.dev/kinship]
