//go:build php

package examples_test

import (
	"os/exec"
	"strings"
	"testing"
)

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

func TestEloquentIsToldToLockItsRead(t *testing.T) {
	out, err := exec.Command(build(t, "../cmd/racedemo"), "fix", "shop.sql", "--", "php", "eloquent/checkout.php", "naive").CombinedOutput()
	for _, text := range []string{"Fix 1: Lock the read of products", "limit 1 FOR UPDATE", "lockForUpdate()", "running application"} {
		if err != nil || !strings.Contains(string(out), text) {
			t.Fatalf("want %q, got %v\n%s", text, err, out)
		}
	}
}
