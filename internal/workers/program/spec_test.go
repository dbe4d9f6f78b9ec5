package program

import (
	"strings"
	"testing"
)

func TestIgnoresStatus(t *testing.T) {
	for command, want := range map[string]bool{
		"curl -sS localhost":              true,
		"/usr/bin/curl -F a=f localhost":  true,
		"curl -sSf localhost":             false,
		"curl --fail-with-body localhost": false,
		"node request.js":                 false,
	} {
		if got := ignoresStatus(strings.Fields(command)); got != want {
			t.Errorf("%s: got %t", command, got)
		}
	}
}
