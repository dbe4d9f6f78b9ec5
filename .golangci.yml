version: "2"
run:
  build-tags: [browser, php, speed]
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
          allow: [racedemo/db, racedemo/internal/result, racedemo/internal/race, racedemo/internal/expr,
            racedemo/internal/sqltext, racedemo/internal/stage, racedemo/internal/worker,
            racedemo/internal/session, racedemo/internal/program, racedemo/internal/free,
            racedemo/internal/search, racedemo/internal/schedule]
        pacers:
          list-mode: lax
          files: ["**/{internal/free,internal/search,internal/schedule,internal/gate,internal/footprint}/**", "!$test", "!**/*test/*"]
          deny: [{pkg: racedemo}]
          allow: [racedemo/db, racedemo/internal/result, racedemo/internal/race, racedemo/internal/expr,
            racedemo/internal/sqltext, racedemo/internal/stage, racedemo/internal/worker,
            racedemo/internal/schedule, racedemo/internal/gate, racedemo/internal/footprint]
        crews:
          list-mode: lax
          files: ["**/{internal/session,internal/program,internal/proxy}/**", "!$test", "!**/*test/*"]
          deny: [{pkg: racedemo}]
          allow: [racedemo/db, racedemo/internal/result, racedemo/internal/race, racedemo/internal/expr,
            racedemo/internal/sqltext, racedemo/internal/stage, racedemo/internal/worker,
            racedemo/internal/proxy]
        ground:
          list-mode: lax
          files: ["**/{internal/stage,internal/worker}/**", "!$test", "!**/*test/*"]
          deny: [{pkg: racedemo}]
          allow: [racedemo/db, racedemo/internal/result, racedemo/internal/race, racedemo/internal/expr,
            racedemo/internal/sqltext, racedemo/internal/stage, racedemo/internal/worker]
        servers:
          list-mode: lax
          files: ["**/db/**", "!$test", "!**/*test/*"]
          deny: [{pkg: racedemo}]
          allow: [racedemo/db]
        drawing:
          list-mode: lax
          files: ["**/{internal/render,internal/page,internal/view}/**", "!$test", "!**/*test/*"]
          deny: [{pkg: racedemo}, {pkg: github.com/jackc}]
          allow: [racedemo/internal/result, racedemo/internal/view]
        text:
          list-mode: lax
          files: ["**/{internal/race,internal/expr,internal/sqltext,scenarios}/**", "!$test", "!**/*test/*"]
          deny: [{pkg: racedemo}, {pkg: github.com/jackc}]
          allow: [racedemo/internal/result, racedemo/internal/race, racedemo/internal/expr,
            racedemo/internal/sqltext, racedemo$]
        data:
          list-mode: lax
          files: ["**/internal/result/**", "!$test", "!**/*test/*"]
          deny: [{pkg: racedemo}, {pkg: github.com/jackc}]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofumpt]
  settings:
    gofumpt:
      module-path: racedemo
