package workshop

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"racedemo/internal/syntax/race"
	"racedemo/scenarios/exercises"
)

// Handout is an exercise's file in a learner's folder.
type Handout struct {
	Path string
	Kept bool // it was there already, and is untouched
}

// Init writes into dir the exercises that it does not yet hold in that language,
// under any name. An exercise that has no program in the language is written in SQL.
func (l Library) Init(dir string, language exercises.Language) ([]Handout, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	if err := l.copyInto(dir); err != nil {
		return nil, err
	}
	held := l.submissionsIn(dir)
	var handouts []Handout
	for _, exercise := range l.Course() {
		language := language
		if _, ok := exercise.Versions[language]; !ok {
			language = exercises.SQL
		}
		if name, text := language.Support(); text != nil {
			if _, err := create(filepath.Join(dir, name), string(text)); err != nil {
				return handouts, err
			}
		}
		if i := slices.IndexFunc(held, func(s Submission) bool { return s.Exercise.Name == exercise.Name && s.Language == language }); i >= 0 {
			handouts = append(handouts, Handout{held[i].Path, true})
			continue
		}
		handout, err := create(filepath.Join(dir, exercise.FileName(language)), exercise.Versions[language].Start)
		if err != nil {
			return handouts, err
		}
		handouts = append(handouts, handout)
	}
	return handouts, nil
}

// copyInto lets a learner's folder be graded wherever it is taken. Copies of other exercises are kept.
func (l Library) copyInto(dir string) error {
	if l.course == nil {
		return nil
	}
	from, _ := os.Stat(l.from)
	if to, _ := os.Stat(dir); os.SameFile(from, to) {
		return fmt.Errorf("%s holds the teacher's own files\nname another folder for the learner's", dir)
	}
	if err := os.MkdirAll(copiesIn(dir), 0o777); err != nil {
		return err
	}
	old, err := os.ReadDir(copiesIn(dir))
	for _, entry := range old {
		if name, _ := exerciseTyped(entry.Name()); l.course.Find(name) != nil {
			err = errors.Join(err, os.Remove(filepath.Join(copiesIn(dir), entry.Name())))
		}
	}
	for _, exercise := range l.course {
		for language, version := range exercise.Versions {
			err = errors.Join(err, os.WriteFile(filepath.Join(copiesIn(dir), exercise.FileName(language)), []byte(version.Source), 0o666))
		}
	}
	return err
}

// create never replaces a file.
func create(path, text string) (Handout, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return Handout{path, true}, nil
	} else if err != nil {
		return Handout{}, err
	}
	_, err = file.WriteString(text)
	if err = errors.Join(err, file.Close()); err != nil {
		os.Remove(path) // or the next Init would keep half a file
	}
	return Handout{Path: path}, err
}

// Collect lists the files to grade: those named, and the answers at any depth in the folders named.
func (l Library) Collect(typed []string) ([]string, error) {
	var files []string
	for _, word := range typed {
		path, err := l.Locate(word)
		if err != nil {
			return nil, err
		}
		found := []string{path}
		if IsFolder(path) {
			found = answersUnder(path)
		}
		if len(found) == 0 {
			return nil, nothingIn(path)
		}
		files = append(files, found...)
	}
	return files, nil
}

// IsFolder reports whether there is a folder at path.
func IsFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// Folder finds a learner's folder: dir, or the only one directly in it, or the one that holds the file dir.
func (l Library) Folder(dir string) (string, error) {
	if _, err := l.Open(dir); err == nil {
		return filepath.Dir(dir), nil
	}
	_, folders, _ := list(dir)
	empty := func(folder string) bool { return len(l.submissionsIn(folder)) == 0 }
	if !empty(dir) {
		return dir, nil
	} else if folders = slices.DeleteFunc(folders, empty); len(folders) == 1 {
		return folders[0], nil
	}
	return "", nothingIn(dir)
}

func nothingIn(dir string) error {
	return fmt.Errorf("there is no exercise in %s\nname the folder that holds them, or write them with: racedemo workshop init DIR", dir)
}

// answersUnder keeps each folder's files together. A folder that cannot be read
// is listed itself, to be reported without stopping the rest.
func answersUnder(dir string) []string {
	files, folders, err := list(dir)
	if err != nil {
		return []string{dir}
	}
	for _, folder := range folders {
		files = append(files, answersUnder(folder)...)
	}
	return files
}

// list finds a folder's answers, and the folders in it that may hold more.
func list(dir string) (files, folders []string, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		switch name, path := entry.Name(), filepath.Join(dir, entry.Name()); {
		case strings.HasPrefix(name, "."), slices.Contains([]string{"vendor", "node_modules", "venv"}, name):
		case entry.IsDir():
			folders = append(folders, path)
		case isAnswer(path):
			files = append(files, path)
		}
	}
	return files, folders, err
}

// isAnswer passes over a program that is only there to support the answers.
func isAnswer(path string) bool {
	language, known := exercises.LanguageOf(path)
	if !known || language == exercises.SQL || numbered.MatchString(filepath.Base(path)) {
		return known
	}
	text, _ := race.ReadText(race.Disk, path)
	return exercises.NameIn(text) != ""
}

// submissionsIn opens those of a folder's own files that name an exercise, in the order of the course.
func (l Library) submissionsIn(dir string) []Submission {
	files, _, _ := list(dir)
	var found []Submission
	for _, path := range files {
		if s, err := l.Open(path); err == nil {
			found = append(found, s)
		}
	}
	slices.SortStableFunc(found, func(a, b Submission) int { return a.Exercise.Number - b.Exercise.Number })
	return found
}
