package race

import (
	"bytes"
	"io/fs"
	"strings"

	"racedemo/internal/syntax/sqltext"
)

// Standalone returns source with the files that it includes written in place,
// so that it runs from any directory.
func Standalone(source []byte, includes fs.FS) ([]byte, error) {
	src, err := decodeRace("race", source)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	if err := flatten(&out, src, &includer{files: includes}); err != nil {
		return nil, err
	}
	return out.Bytes(), nil
}

func flatten(out *bytes.Buffer, src *source, in *includer) error {
	written := 0
	replace := func(it item, text string) {
		out.WriteString(src.text[written:it.start] + text)
		written = it.end
	}
	for it, err := range split(src) {
		switch {
		case err != nil:
			return err
		case isInclude(it):
			included, err := in.open(src, it)
			if err != nil {
				return err
			}
			replace(it, "")
			if err := flatten(out, included, in); err != nil {
				return err
			}
			if strings.HasPrefix(src.text[written:], "\n") {
				written++
			}
		case src.parent == nil:
		case it.dropped:
			replace(it, "")
		case it.kind == statementItem:
			replace(it, disarm(it.text)+";")
		case it.kind == commentItem:
			replace(it, disarm(it.text))
		}
	}
	out.WriteString(src.text[written:])
	if src.parent != nil && !bytes.HasSuffix(out.Bytes(), []byte("\n")) {
		out.WriteByte('\n')
	}
	return nil
}

// disarm keeps an included file's comments from turning into directives.
func disarm(sql string) string {
	var out strings.Builder
	written := 0
	for token := range sqltext.NewScanner(sql).All() {
		if token.Kind == sqltext.Comment && directiveLine.MatchString(token.Text) {
			out.WriteString(sql[written:token.Offset] + "-- ")
			written = token.Offset
		}
	}
	return out.String() + sql[written:]
}
