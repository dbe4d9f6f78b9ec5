package render

import (
	"encoding/json"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
	"github.com/google/go-cmp/cmp"

	"racedemo/internal/report/view"
	"racedemo/internal/report/view/viewtest"
	"racedemo/internal/result"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func golden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name+".golden")
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", path, diff)
	}
}

func draw(t *testing.T, r result.Report, s Style) string {
	t.Helper()
	var out strings.Builder
	if err := Report(&out, r, s); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func isRaw(text string) bool {
	return !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && view.Hidden(r) })
}

func TestReport(t *testing.T) {
	for name, r := range viewtest.Reports() {
		plain := draw(t, r, Style{Width: 80})
		golden(t, name, plain)
		coloured := draw(t, r, Style{Width: 80, Color: true})
		if coloured == plain || ansi.Strip(coloured) != plain {
			t.Errorf("%s: colour must add to the text and change none of it:\n%s", name, coloured)
		}
	}
}

func TestEveryModeFitsAndIsClean(t *testing.T) {
	for name, r := range viewtest.Reports() {
		for _, r.Mode = range []result.Mode{result.Run, result.Check, result.Replay, result.Bench} {
			for _, width := range []int{40, 57, 80, 200} {
				for line := range strings.Lines(draw(t, r, Style{Width: width})) {
					if isRaw(line) || ansi.StringWidth(line) > width && !strings.HasPrefix(line, "  racedemo ") {
						t.Errorf("%s as %s at %d columns: %q", name, r.Mode, width, line)
					}
				}
			}
		}
	}
}

func TestStepwise(t *testing.T) {
	r := viewtest.Reports()["replay-marks"]
	_, frames := Timeline(*r.Results[0].Timeline, Style{})
	var out strings.Builder
	waits := 0
	err := Stepwise(&out, r, Style{}, func() error {
		if !strings.HasSuffix(out.String(), frames[waits]) {
			t.Errorf("wait %d does not follow its frame:\n%s", waits, &out)
		}
		waits++
		return nil
	})
	if err != nil || waits != len(frames)-1 || out.String() != draw(t, r, Style{}) {
		t.Errorf("error %v after %d waits:\n%s", err, waits, &out)
	}

	out.Reset()
	quit := errors.New("quit")
	if err := Stepwise(&out, r, Style{}, func() error { return quit }); !errors.Is(err, quit) || !strings.HasSuffix(out.String(), frames[0]) {
		t.Errorf("went on after the wait failed: %v\n%s", err, &out)
	}
}

func TestPartialTimelineKeepsItsFrames(t *testing.T) {
	whole := *viewtest.Oversold()
	whole.Gap = nil
	_, want := Timeline(whole, Style{})
	for n := range whole.Steps {
		part := whole
		part.Steps = each(whole.Steps[:n], func(step *result.Step) {
			if step.EndedAt >= n {
				step.EndedAt = result.Unfinished
			}
		})
		if _, got := Timeline(part, Style{}); strings.Join(got, "") != strings.Join(want[:n], "") {
			t.Errorf("after %d steps:\n%s", n, strings.Join(got, ""))
		}
	}
}

func TestJSON(t *testing.T) {
	for name, r := range viewtest.Reports() {
		var out strings.Builder
		if err := JSON(&out, r); err != nil {
			t.Fatal(err)
		}
		line := out.String()
		if isRaw(line) || strings.Count(line, "\n") != 1 || strings.Contains(line, ":null") {
			t.Errorf("%s is not one clean line without nulls: %.2000q", name, line)
		}
		var back struct{ Race string }
		if err := json.Unmarshal([]byte(line), &back); err != nil || back.Race != strings.ToValidUTF8(r.Race, "\ufffd") {
			t.Errorf("%s: race read back as %q: %v", name, back.Race, err)
		}
		if !cmp.Equal(r, viewtest.Reports()[name]) {
			t.Errorf("%s was changed by being written", name)
		}
		if name == "replay-ring" {
			golden(t, "json", line)
		}
	}
}
