#!/bin/sh
# Usage: request.sh CUSTOMER PATH [FORM]
# Posts as customer 1 or 2. A refusal (4xx) succeeds; a 5xx or no answer fails.
status=$(curl -sS -o /dev/null -w '%{http_code}' -b "sid=session-$1" -H 'X-CSRF-Token: csrf' \
    -d "${3-}" "$RACEDEMO_URL$2") || exit
echo "HTTP $status"
test "$status" -lt 500
