package race

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxFileBytes     = 1 << 20
	maxIncludedBytes = 256 << 20 // all of them together
	maxIncludes      = 10_000    // empty files that each include the next twice cost no bytes
	maxNesting       = 64        // of includes, and of \if
	maxStatements    = 5_000_000
	maxStrategies    = 100
	maxSessions      = 1000 // of one strategy
)

// MaxWorkers is the most workers that a race can have.
const MaxWorkers = 10_000

var (
	errFileTooLarge = fmt.Errorf("a race file may be at most %d MiB\nmove the schema and data to a file of their own, and include it with \\ir",
		maxFileBytes>>20)
	errIncludesTooLarge = fmt.Errorf("included files may be at most %d MiB together\ndump less data, or use pg_dump --schema-only",
		maxIncludedBytes>>20)
)

// source is the text of a race file, or of a file that it includes.
type source struct {
	name   string
	text   string
	info   fs.FileInfo // nil when the text was handed over
	parent *source     // the file that includes this one
}

// decode gives the same text however an editor saved it: UTF-8 with LF.
func decode(name string, raw io.Reader, size int64) (*source, error) {
	var decoded strings.Builder
	decoded.Grow(int(size))
	if _, err := io.Copy(&decoded, transform.NewReader(io.LimitReader(raw, size), unicode.BOMOverride(transform.Nop))); err != nil {
		return nil, unreadable(name, err)
	}
	text := strings.ReplaceAll(decoded.String(), "\r\n", "\n")
	if !strings.Contains(strings.TrimSpace(text), "\n") {
		text = strings.ReplaceAll(text, "\r", "\n")
	}
	pos := Pos{name, 1}
	for line := range strings.Lines(text) {
		switch {
		case strings.Contains(line, "\x00"):
			return nil, pos.Errorf("the file is not text: it has a NUL byte\nsave it as UTF-8; a dump must be plain SQL, from pg_dump --format=plain")
		case !utf8.ValidString(line):
			return nil, pos.Errorf("this line is not valid UTF-8\nsave the file as UTF-8; for a dump, use pg_dump --encoding=UTF8")
		}
		pos.Line++
	}
	return &source{name: name, text: text}, nil
}

func decodeRace(name string, raw []byte) (*source, error) {
	if len(raw) > maxFileBytes {
		return nil, fmt.Errorf("%s: %w", name, errFileTooLarge)
	}
	return decode(name, bytes.NewReader(raw), int64(len(raw)))
}

// Disk is the whole file system, with paths as the user writes them.
var Disk fs.FS = disk{}

// ReadText reads a regular file as Load does, without parsing it.
func ReadText(files fs.FS, name string) (string, error) {
	src, err := readRace(files, name, 0)
	if err != nil {
		return "", err
	}
	return src.text, nil
}

// readRace reads a regular file, or one of the type also.
func readRace(files fs.FS, name string, also fs.FileMode) (*source, error) {
	info, err := stat(files, name, also)
	if err != nil {
		return nil, unreadable(name, err)
	}
	file, err := files.Open(name)
	if err != nil {
		return nil, unreadable(name, err)
	}
	defer file.Close()
	raw, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return nil, unreadable(name, err)
	}
	src, err := decodeRace(name, raw)
	if err != nil {
		return nil, err
	}
	src.info = info
	return src, nil
}

type disk struct{}

func (disk) Open(name string) (fs.File, error)     { return os.Open(name) }
func (disk) Stat(name string) (fs.FileInfo, error) { return os.Stat(name) }

// stat refuses anything but a regular file or one of the type also.
func stat(files fs.FS, name string, also fs.FileMode) (fs.FileInfo, error) {
	info, err := fs.Stat(files, name)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, errors.New("it is a directory")
	case info.Mode().Type()&^also != 0:
		return nil, errors.New("it is not a regular file")
	}
	return info, nil
}

func unreadable(name string, err error) error {
	if named, ok := errors.AsType[*fs.PathError](err); ok {
		err = named.Err
	}
	return fmt.Errorf("cannot read %s: %w", name, err)
}

// includer opens the files that one race file includes, within the limits.
type includer struct {
	files fs.FS
	count int
	bytes int64
}

func isInclude(it item) bool {
	return it.kind == commandItem && slices.Contains([]string{"i", "ir", "include", "include_relative"}, it.name)
}

// open reads the file that the \i or \ir command it names.
func (in *includer) open(from *source, it item) (*source, error) {
	if it.text == "" {
		return nil, it.Errorf(`\%s needs the name of a file`, it.name)
	}
	if in.files == nil {
		return nil, it.Errorf("%w", unreadable(it.text, fs.ErrNotExist))
	}
	name := in.locate(from, it)
	info, err := stat(in.files, name, 0)
	if err != nil {
		return nil, it.Errorf("%w", unreadable(name, err))
	}
	depth := 0
	for outer := from; outer != nil; outer = outer.parent {
		if outer.name == name || os.SameFile(outer.info, info) {
			return nil, it.Errorf("%s includes itself: the includes form a cycle", name)
		}
		depth++
	}
	in.count++
	in.bytes += info.Size()
	switch {
	case depth > maxNesting:
		return nil, it.Errorf("includes are nested more than %d deep", maxNesting)
	case in.count > maxIncludes:
		return nil, it.Errorf("more than %d files are included", maxIncludes)
	case in.bytes > maxIncludedBytes:
		return nil, it.Errorf("%w", unreadable(name, errIncludesTooLarge))
	}
	file, err := in.files.Open(name)
	if err != nil {
		return nil, it.Errorf("%w", unreadable(name, err))
	}
	defer file.Close()
	src, err := decode(name, file, info.Size())
	if err != nil {
		return nil, err
	}
	src.info, src.parent = info, from
	return src, nil
}

// locate follows psql, except that \i also looks beside the including file, so
// that a race file runs from any directory.
func (in *includer) locate(from *source, it item) string {
	beside := path.Join(path.Dir(from.name), it.text)
	if _, onDisk := in.files.(disk); onDisk {
		if filepath.IsAbs(it.text) {
			return it.text
		}
		dir, _ := filepath.Split(from.name)
		beside = dir + it.text // not cleaned: dir may be a link, and the path may start with ..
	}
	if it.name == "ir" || it.name == "include_relative" {
		return beside
	}
	if !in.exists(it.text) && in.exists(beside) {
		return beside
	}
	return it.text
}

func (in *includer) exists(name string) bool {
	_, err := fs.Stat(in.files, name)
	return err == nil
}
