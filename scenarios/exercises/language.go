package exercises

import (
	"fmt"
	"path/filepath"
	"strings"
)

// Language is what an answer can be written in.
type Language struct {
	Name    string
	Ext     string
	Comment string // what starts a comment
}

// The languages.
var (
	SQL     = Language{"sql", ".sql", "--"}
	Laravel = Language{"laravel", ".php", "//"}
	Rails   = Language{"rails", ".rb", "#"}
	Django  = Language{"django", ".py", "#"}
)

// Languages lists the languages.
func Languages() []Language { return []Language{SQL, Laravel, Rails, Django} }

// FindLanguage returns the language of that name. It also takes the names of the ORM and of the programming language.
func FindLanguage(name string) (Language, error) {
	language, ok := map[string]Language{
		"sql": SQL, "psql": SQL,
		"laravel": Laravel, "eloquent": Laravel, "php": Laravel,
		"rails": Rails, "activerecord": Rails, "ruby": Rails,
		"django": Django, "python": Django,
	}[strings.ToLower(name)]
	if !ok {
		return language, fmt.Errorf("unknown language %q\nchoose from laravel, rails, django and sql; any other program can be graded with: racedemo workshop grade FILE -- COMMAND", name)
	}
	return language, nil
}

// LanguageOf tells a file's language by its name.
func LanguageOf(path string) (Language, bool) {
	for _, language := range Languages() {
		if strings.EqualFold(filepath.Ext(path), language.Ext) {
			return language, true
		}
	}
	return Language{}, false
}

// Support is the file that a language's programs load first, to set their ORM up.
func (l Language) Support() (name string, text []byte) {
	name = "workshop" + l.Ext
	text, _ = builtIn.ReadFile("support/" + name) // SQL has none
	return name, text
}
