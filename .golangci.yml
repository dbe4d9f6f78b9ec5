version: "2"
run:
  build-tags: [apps, browser, orm, php, speed]
linters:
  default: none
  enable: [govet, staticcheck, errcheck, errorlint, unused, ineffassign, depguard]
  settings:
    depguard:
      # The layers of docs/architecture.md. Each may import only these of our packages.
      rules:
        cobra:
          files: ["!**/cmd/**"]
          deny: [{pkg: github.com/spf13, desc: flags belong to cmd}]
        engine:
          list-mode: lax
          files: ["**/internal/engine/**", "!$test", "!**/*test/*"]
          deny: [{pkg: racedemo}]
          allow: [racedemo/internal/engine, racedemo/internal/explore, racedemo/internal/load,
            racedemo/internal/workers, racedemo/internal/testbed, racedemo/db, racedemo/internal/syntax,
            racedemo/internal/result]
        explore:
          list-mode: lax
          files: ["**/internal/explore/**", "!$test", "!**/*test/*"]
          deny: [{pkg: racedemo}]
          allow: [racedemo/internal/explore, racedemo/internal/testbed, racedemo/db, racedemo/internal/syntax,
            racedemo/internal/result]
        load:
          list-mode: lax
          files: ["**/internal/load/**", "!$test", "!**/*test/*"]
          deny: [{pkg: racedemo}]
          allow: [racedemo/internal/explore/footprint, racedemo/internal/testbed, racedemo/db, racedemo/internal/syntax, racedemo/internal/result]
        workers:
          list-mode: lax
          files: ["**/internal/workers/**", "!$test", "!**/*test/*"]
          deny: [{pkg: racedemo}]
          allow: [racedemo/internal/workers, racedemo/internal/testbed, racedemo/db, racedemo/internal/syntax,
            racedemo/internal/result]
        testbed:
          list-mode: lax
          files: ["**/internal/testbed/**", "!$test", "!**/*test/*"]
          deny: [{pkg: racedemo}]
          allow: [racedemo/internal/testbed, racedemo/db, racedemo/internal/syntax, racedemo/internal/result]
        db:
          list-mode: lax
          files: ["**/db/**", "!$test", "!**/*test/*"]
          deny: [{pkg: racedemo}]
          allow: [racedemo/db]
        report:
          list-mode: lax
          files: ["**/internal/report/**", "!$test", "!**/*test/*"]
          deny: [{pkg: racedemo}, {pkg: github.com/jackc}]
          allow: [racedemo/internal/report, racedemo/internal/result, racedemo/internal/syntax/sqltext]
        syntax:
          list-mode: lax
          files: ["**/{internal/syntax,scenarios}/**", "!$test", "!**/*test/*"]
          deny: [{pkg: racedemo}, {pkg: github.com/jackc}]
          allow: [racedemo/internal/syntax, racedemo/internal/result, racedemo$]
        result:
          list-mode: lax
          files: ["**/internal/result/**", "!$test", "!**/*test/*"]
          deny: [{pkg: racedemo}, {pkg: github.com/jackc}]
          allow: [racedemo/internal/result]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofumpt]
  settings:
    gofumpt:
      module-path: racedemo
