//go:build apps

package examples_test

import "testing"

func TestShop(t *testing.T) {
	checks := map[string]app{}
	for name, requests := range map[string]string{
		"duplicate":       "1 /cart product=2",
		"lost update":     "1 /top-up amount=50",
		"double spend":    "1 /gift-card code=WELCOME",
		"oversell":        "'$RACEDEMO_WORKER' /checkout",
		"unhandled error": "1 /orders/1/review stars=5",
		"deadlock":        "1 /checkout -- ./request.sh 1 /orders/1/cancel",
	} {
		quick := name == "oversell"
		checks[name] = app{"broken", "race.sql --serve 'node server.js' -- ./request.sh " + requests, quick}
		checks[name+", fixed"] = app{"safe", "race.sql --serve 'node server.js --fixed' -- ./request.sh " + requests, quick}
	}
	checkApps(t, "shop", checks)
}
