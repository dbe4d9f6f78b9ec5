// Package outfile writes the files that output flags name. It replaces only what
// racedemo wrote and nobody has edited since, which it knows by a checksum in
// the file's last line.
package outfile

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
)

// Format is how a kind of file spells a comment.
type Format string

// The formats.
const (
	Markup Format = "<!-- %s -->\n" // HTML and XML
	SQL    Format = "-- %s\n"
)

// maxBytes is more than racedemo writes, so a larger file need not be read.
const maxBytes = 512 << 20

var (
	checksumLine = regexp.MustCompile(`written by racedemo; checksum ([0-9a-f]{16})`)
	// unsignedPage matches the pages of the first release, which have no checksum.
	unsignedPage = regexp.MustCompile(`(?s)\A\s*<!doctype html>.*<p class="label">racedemo .*</main>\n<script>.*</script>\n</body>\n</html>\s*\z`)
)

// checksum ignores carriage returns, which Git adds on Windows.
func checksum(content []byte) string {
	sum := sha256.Sum256(bytes.ReplaceAll(content, []byte("\r"), nil))
	return fmt.Sprintf("%x", sum[:8])
}

// Vet reports why Write would refuse path. Call it before a long run.
func Vet(path string) error {
	if folder, err := os.Stat(filepath.Dir(path)); err != nil || !folder.IsDir() {
		return fmt.Errorf("cannot write %s: there is no folder %s", path, filepath.Dir(path))
	}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case info.Mode()&(fs.ModeCharDevice|fs.ModeNamedPipe) != 0: // such as /dev/stdout
		return nil
	case !info.Mode().IsRegular() || info.Size() > maxBytes:
		return refusal(path, "which racedemo did not write")
	}
	content, err := os.ReadFile(path)
	if err != nil || len(content) == 0 { // as from mktemp
		return err
	}
	last := bytes.LastIndexByte(bytes.TrimSpace(content), '\n') + 1
	if match := checksumLine.FindSubmatch(content[last:]); match != nil && string(match[1]) == checksum(content[:last]) {
		return nil
	}
	switch {
	case checksumLine.Match(content):
		return refusal(path, "which has been edited since racedemo wrote it")
	case unsignedPage.Match(content):
		return nil
	}
	return refusal(path, "which racedemo did not write")
}

func refusal(path, why string) error {
	return fmt.Errorf("would replace %s, %s\nname another file, or delete that one yourself", path, why)
}

// Write saves content, followed by its checksum in a comment.
func Write(path string, format Format, content []byte) error {
	if err := Vet(path); err != nil {
		return err
	}
	content = append(bytes.Clone(bytes.TrimSpace(content)), '\n')
	return os.WriteFile(path, fmt.Appendf(content, string(format), "written by racedemo; checksum "+checksum(content)), 0o666)
}

// Discard removes an earlier run's file, so that it is not taken for this run's.
// It refuses what Write refuses.
func Discard(path string) error {
	if err := Vet(path); err != nil {
		return err
	}
	target, err := os.Stat(path)
	if err != nil || !target.Mode().IsRegular() || target.Size() == 0 {
		return nil
	}
	if link, err := os.Lstat(path); err == nil && link.Mode().IsRegular() && os.Remove(path) == nil {
		return nil
	}
	return os.Truncate(path, 0) // a link stays, and so does a file that is mounted or in a read-only folder
}
