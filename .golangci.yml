version: "2"
run:
  build-tags: [browser, php, speed]
linters:
  default: none
  enable: [govet, staticcheck, errcheck, errorlint, unused, ineffassign]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofumpt]
  settings:
    gofumpt:
      module-path: racedemo
