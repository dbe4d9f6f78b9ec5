package render

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/charmbracelet/x/ansi"
)

func TestWrapKeepsSignsAndFlagsWhole(t *testing.T) {
	got := Wrap("stock is -40 try --for-update\n\tnext", 12)
	if want := []string{"stock is -40", "try", "--for-update", "    next"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWrapFitsAndLosesNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "word", "-", " ", " ", "   ", "在庫", "é", "e\u0301", "👩‍💻", "\u00a0", "\u3000", "a_rather_long_identifier"}
	ink := func(text string) string { return strings.Join(strings.Fields(text), "") }
	for range 5000 {
		var text string
		for range random.IntN(20) {
			text += pieces[random.IntN(len(pieces))]
		}
		width := 2 + random.IntN(30)
		lines := Wrap(text, width)
		tooWide := slices.ContainsFunc(lines, func(line string) bool { return ansi.StringWidth(line) > width })
		if tooWide || ink(strings.Join(lines, "")) != ink(text) {
			t.Fatalf("Wrap(%q, %d) = %q", text, width, lines)
		}
	}
}

func TestError(t *testing.T) {
	var out strings.Builder
	Error(&out, errors.New("no strategy \x1b[2J\nchoose from naive, atomic\n"), Style{})
	if want := "racedemo: no strategy \\x1b[2J\n  choose from naive, atomic\n"; out.String() != want {
		t.Errorf("got %q, want %q", &out, want)
	}
}

func TestList(t *testing.T) {
	var out strings.Builder
	err := List(&out, []Entry{
		{"Start here", "oversell", "Two buyers are sold the last item."},
		{"Start here", "lost-update", strings.Repeat("One write undoes another. ", 4)},
		{"Locks", "a-name-that-is-too-long-for-its-column", "It has a line to itself."},
	}, Style{})
	if err != nil {
		t.Fatal(err)
	}
	golden(t, "list", out.String())
}

func TestSource(t *testing.T) {
	const source = "-- @setup\r\n-- why\n\tSELECT '\x1b';"
	for s, want := range map[Style]string{
		{}:            source,
		{Color: true}: "\x1b[35;1m-- @setup\x1b[0;22m\n\x1b[36m-- why\x1b[0m\n    SELECT '\\x1b';\n",
	} {
		var out strings.Builder
		if err := Source(&out, []byte(source), s); err != nil || out.String() != want {
			t.Errorf("%+v: got %q, %v; want %q", s, &out, err, want)
		}
	}
}

func TestProgress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		p := NewProgress(&out, Style{Width: 40})
		expect := func(after time.Duration, want string) {
			t.Helper()
			time.Sleep(after) // on synctest's clock
			synctest.Wait()
			p.mu.Lock()
			defer p.mu.Unlock()
			if out.String() != want {
				t.Errorf("got %q, want %q", &out, want)
			}
			out.Reset()
		}
		p.Set("quick")
		expect(progressDelay-1, "")
		p.Clear()
		expect(time.Second, "")
		p.Set("slow")
		expect(progressDelay, eraseLine+"⠴ slow (0.5 s)")
		p.Set("a\n" + strings.Repeat("x", 100))
		expect(progressTick, eraseLine+`⠦ a\nxxxxxxxxxxxxxxxxxxxxxxxxx… (0.6 s)`)
		p.Clear()
		expect(time.Second, eraseLine)

		var none *Progress
		none.Set("nothing")
		none.Clear()
	})
}
