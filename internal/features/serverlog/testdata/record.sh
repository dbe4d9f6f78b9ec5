#!/bin/sh
# Has real servers write the logs in this folder. Run it here:
#   ./record.sh BIN_OF_POSTGRES_15 BIN_OF_POSTGRES_18
set -eu
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
as=
if [ "$(id -u)" = 0 ]; then
	chown nobody "$work"
	as="runuser -u nobody --"
fi
go build -o "$work/record" ./record
export PGHOST="$work" PGUSER=app PGDATABASE=postgres

record() { # BIN NAME SETTING...
	bin=$1 name=$2
	shift 2
	rm -rf "$work/data"
	$as "$bin/initdb" --no-sync -U app -A trust -E UTF8 --locale=C "$work/data" >/dev/null
	printf '%s\n' "listen_addresses = ''" "unix_socket_directories = '$work'" "logging_collector = on" \
		"log_filename = 'server.log'" "log_line_prefix = '%m [%p] %q%u@%d '" "$@" >>"$work/data/postgresql.conf"
	$as "$bin/pg_ctl" -s -w -D "$work/data" start >/dev/null
	"$bin/psql" -q -f schema.sql -c "SELECT setval('transfers_id_seq', 40)" >/dev/null
	"$work/record"
	$as "$bin/pg_ctl" -s -w -D "$work/data" stop
	for file in "$work"/data/log/server.*; do
		grep -v 'starting PostgreSQL\|listening on\|connection authenticated' "$file" >"$name.${file##*.}"
	done
}

record "$1" debian "log_statement = 'all'" "log_destination = 'stderr,csvlog,jsonlog'"
record "$2" rds-durations "log_min_duration_statement = 0" "log_line_prefix = '%t:%r:%u@%d:[%p]:'"
record "$2" session-verbose "log_statement = 'all'" "log_line_prefix = '%t-%c-'" "log_error_verbosity = verbose" \
	"log_duration = on" "log_lock_waits = on" "log_connections = on"
record "$1" writes-only "log_statement = 'mod'" "log_line_prefix = '%t [%p]: [%l-1] user=%u,db=%d '"
record "$1" default
