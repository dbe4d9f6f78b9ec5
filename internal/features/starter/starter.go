// Package starter writes a first race file for someone with a bug of their own.
package starter

import (
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"text/template"

	"racedemo/internal/syntax/race"
)

//go:embed starter.sql
var source string

// Write creates a race file at path that includes schema, unless that is empty.
func Write(path, schema string) error {
	include, err := includePath(path, schema)
	if err != nil {
		return err
	}
	var text strings.Builder
	if err := template.Must(template.New("").Parse(source)).Execute(&text, include); err != nil {
		return err
	}
	return create(path, text.String())
}

// create never replaces a file, and leaves none behind that does not load.
func create(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return exists(path)
	} else if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	if err = errors.Join(err, file.Close()); err == nil {
		_, err = race.Load(path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

func exists(path string) error {
	return fmt.Errorf("%s already exists, and is left as it is\nchoose another name", path)
}

// includePath names the schema from the race file's folder, quoted as \ir reads it.
func includePath(path, schema string) (string, error) {
	if schema == "" {
		return "", nil
	}
	include, err := race.IncludePath(filepath.Dir(path), schema)
	if err != nil {
		return "", fmt.Errorf("--schema %q: %w", schema, err)
	}
	return include, nil
}
