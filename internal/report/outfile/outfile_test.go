package outfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOnlyOurOwnFilesAreReplaced(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out")
	if err := Write(path, SQL, []byte("SELECT 1;\n")); err != nil {
		t.Fatal(err)
	}
	written, _ := os.ReadFile(path)
	ours := string(written)
	for content, want := range map[string]string{
		ours:                                   "",
		strings.ReplaceAll(ours, "\n", "\r\n"): "",
		"":                                     "",
		"<!doctype html>\n<p class=\"label\">racedemo check</p>\n</main>\n<script></script>\n</body>\n</html>\n": "",

		strings.Replace(ours, "1;", "2;", 1): "has been edited",
		ours + "SELECT 2;\n":                 "has been edited",
		"<?php // run by racedemo":           "did not write",
		"<!doctype html>\n<p>racedemo</p>":   "did not write",
	} {
		for name, replace := range map[string]func() error{
			"Write":   func() error { return Write(path, Markup, []byte("<p>new")) },
			"Discard": func() error { return Discard(path) },
		} {
			if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
			err := replace()
			after, _ := os.ReadFile(path)
			replaced := err == nil && (string(after) != content || content == "")
			kept := err != nil && strings.Contains(err.Error(), want) && string(after) == content
			if want == "" && !replaced || want != "" && !kept {
				t.Errorf("%s over %q: %v, leaving %q", name, content, err, after)
			}
		}
	}
	if err := Vet(filepath.Dir(path)); err == nil {
		t.Error("a folder was accepted")
	}
}
