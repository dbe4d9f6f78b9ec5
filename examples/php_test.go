//go:build php

package examples_test

import "testing"

func TestEloquent(t *testing.T) {
	racedemo := build(t, "../cmd/racedemo")
	want(t, "broken", racedemo, "check", "--", "php", "eloquent/checkout.php", "naive")
	want(t, "safe", racedemo, "check", "--", "php", "eloquent/checkout.php", "locked")
	want(t, "broken", racedemo, "replay", "--schedule", "1,1,2,2", "--", "php", "eloquent/checkout.php", "naive")
	want(t, "held", racedemo, "run", "--", "php", "eloquent/checkout.php", "locked")
}

func BenchmarkEloquent(b *testing.B) {
	racedemo := build(b, "../cmd/racedemo")
	for checkout, verdict := range map[string]string{"naive": "broken", "locked": "safe"} {
		b.Run(checkout, func(b *testing.B) {
			for b.Loop() {
				want(b, verdict, racedemo, "check", "--", "php", "eloquent/checkout.php", checkout)
			}
		})
	}
}
