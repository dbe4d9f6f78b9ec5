package render

import (
	"strings"
	"testing"
)

func TestSourceSendsNoEscapesToATerminalWithoutColour(t *testing.T) {
	var out strings.Builder
	if err := Source(&out, []byte("-- \x1b]0;title\a\n"), Style{Width: 80}); err != nil || out.String() != `-- \x1b]0;title\a`+"\n" {
		t.Errorf("got %q, %v", out.String(), err)
	}
}
