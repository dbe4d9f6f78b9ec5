package workshop

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"racedemo/scenarios/exercises"
)

// nameLine is in files that learners keep, so it may only ever accept more. It
// allows for a formatter that has wrapped the comment.
var nameLine = regexp.MustCompile(`(?i)\bracedemo[\s*-]+exercise\s*:[\s*-]*([a-z0-9]+(?:-[a-z0-9]+)*)`)

// Identify finds the exercise that a file names. The file need not parse, so
// that a learner who is stuck can still ask for a hint.
func Identify(path string) (exercises.Exercise, error) {
	text, err := head(path)
	if named, ok := errors.AsType[*fs.PathError](err); ok {
		err = named.Err
	}
	if err != nil {
		return exercises.Exercise{}, fmt.Errorf("cannot read %s: %w", path, err)
	}
	match := nameLine.FindSubmatch(text)
	if match == nil {
		return exercises.Exercise{}, fmt.Errorf("%s does not say which exercise it is\n"+
			"put back the comment \"-- racedemo exercise: NAME\"; racedemo workshop lists the names", path)
	}
	exercise, err := exercises.Find(strings.ToLower(string(match[1])))
	if err != nil {
		return exercise, fmt.Errorf("%s: %w", path, err)
	}
	return exercise, nil
}

// head reads as much of a file as a race file may hold.
func head(path string) ([]byte, error) {
	const limit = 1 << 20
	// A pipe could not be read again, to be parsed or replayed.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(transform.NewReader(io.LimitReader(file, limit), unicode.BOMOverride(transform.Nop)))
}

// Lookup finds an exercise by its name, or else by a file that names it.
func Lookup(nameOrPath string) (exercises.Exercise, error) {
	if exercise, err := exercises.Find(nameOrPath); err == nil {
		return exercise, nil
	}
	if _, err := os.Stat(nameOrPath); errors.Is(err, fs.ErrNotExist) {
		return exercises.Exercise{}, fmt.Errorf("%s is neither an exercise nor a file\nracedemo workshop lists the exercises", nameOrPath)
	}
	return Identify(nameOrPath)
}
