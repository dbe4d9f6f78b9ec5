package workshop

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"racedemo/scenarios/exercises"
)

// Handout is an exercise's file in a learner's folder.
type Handout struct {
	Path string
	Kept bool // it was there already, and is untouched
}

// Init writes into dir the exercises that it does not yet hold, under any name.
func Init(dir string) ([]Handout, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	held := map[string]string{}
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); isSQL(entry) {
			if exercise, err := Identify(path); err == nil {
				held[exercise.Name] = path
			}
		}
	}
	var handouts []Handout
	for i, exercise := range exercises.All() {
		path, kept := held[exercise.Name]
		if !kept {
			path = filepath.Join(dir, fmt.Sprintf("%02d-%s.sql", i+1, exercise.Name))
			err := create(path, exercise.Source())
			if kept = errors.Is(err, fs.ErrExist); err != nil && !kept {
				return handouts, err
			}
		}
		handouts = append(handouts, Handout{path, kept})
	}
	return handouts, nil
}

func create(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	if err = errors.Join(err, file.Close()); err != nil {
		os.Remove(path) // or the next Init would keep half a file
	}
	return err
}

// Collect lists the files to grade: those named, and the .sql files at any
// depth in the folders named.
func Collect(paths []string) ([]string, error) {
	var files []string
	for _, path := range paths {
		info, err := os.Stat(path)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("there is no file or folder %s\nracedemo workshop init DIR writes the exercises", path)
		}
		found := []string{path}
		if err == nil && info.IsDir() {
			found = answersIn(path)
		}
		if len(found) == 0 {
			return nil, fmt.Errorf("there is no .sql file in %s\nracedemo workshop init DIR writes the exercises", path)
		}
		files = append(files, found...)
	}
	return files, nil
}

// answersIn keeps each folder's files together. A folder that cannot be read
// is listed itself, to be reported without stopping the rest.
func answersIn(dir string) []string {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return []string{dir}
	}
	var own, deeper []string
	for _, entry := range entries {
		switch path := filepath.Join(dir, entry.Name()); {
		case isSQL(entry):
			own = append(own, path)
		case entry.IsDir() && !hidden(entry):
			deeper = append(deeper, answersIn(path)...)
		}
	}
	return append(own, deeper...)
}

func isSQL(entry fs.DirEntry) bool {
	return !entry.IsDir() && !hidden(entry) && strings.EqualFold(filepath.Ext(entry.Name()), ".sql")
}

func hidden(entry fs.DirEntry) bool { return strings.HasPrefix(entry.Name(), ".") }
