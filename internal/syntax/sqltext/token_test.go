package sqltext

import (
	"strings"
	"testing"
)

func TestTokens(t *testing.T) {
	for sql, want := range map[string]string{
		`SELECT t.a,"b""c" FROM t;`:              `SELECT t . a , "b""c" FROM t ;`,
		`a<=-1--x` + "\n" + `+/* /* ; */ */2`:    `a <=- 1 + 2`,
		`'a\';E'a\';b';U&'a''b' B'01' e`:         `'a\' ; E'a\';b' ; U&'a''b' B'01' e`,
		"E'a'\n'\\';' 'b\\' x":                   `E'a' '\';' 'b\' x`,
		`$$;$$ $a$ $$ $a$ $1 a$b$ c`:             `$$;$$ $a$ $$ $a$ $1 a$b$ c`,
		`1.5e-3 .5 1..2 5ms 1_000 0xFF`:          `1.5e-3 .5 1 . .2 5 ms 1_000 0xFF`,
		`:a::int,:'b',f(x:=1),':c',":d",:é`:      `{:a} :: int , {:'b'} , f ( x := 1 ) , ':c' , ":d" , {:é}`,
		`a[1:n] a[lo:hi] a[f(x):n] a[1 :n]`:      `a [ 1 : n ] a [ lo : hi ] a [ f ( x ) : n ] a [ 1 : n ]`,
		`a[:i] a[:i:n] a[1+:i] a[:i : :j]`:       `a [ {:i} ] a [ {:i} : n ] a [ 1 + {:i} ] a [ {:i} : {:j} ]`,
		`ARRAY[:a, :b] array[[x LIKE :a]]`:       `ARRAY [ {:a} , {:b} ] array [ [ x LIKE {:a} ] ]`,
		`ARRAY[a[i:j]] a[(SELECT :i)] LIMIT:n`:   `ARRAY [ a [ i : j ] ] a [ ( SELECT {:i} ) ] LIMIT {:n}`,
		`a[CASE WHEN :x THEN :y END:z]`:          `a [ CASE WHEN {:x} THEN {:y} END : z ]`,
		`json_object('a':b, 'c':'d', 'e': :f) '`: `json_object ( 'a' : b , 'c' : 'd' , 'e' : {:f} ) '`,
	} {
		var got []string
		for _, token := range Tokens(sql) {
			if token.Kind == Variable {
				token.Text = "{" + token.Text + "}"
			}
			got = append(got, token.Text)
		}
		if got := strings.Join(got, " "); got != want {
			t.Errorf("%s\n got %s\nwant %s", sql, got, want)
		}
	}
}

func TestValue(t *testing.T) {
	for sql, want := range map[string]string{
		`FooÉ`: "fooÉ", `"A""b"`: `A"b`, `'it''s\n'`: `it's\n`, `$x$'a'$x$`: `'a'`, `:X`: ":X",
		`E'\n\'\\''\x41\101\u00e9\q'`: "\n'\\'AAéq", `U&'d\0061t\+000061\\'`: `data\`,
	} {
		if got := Tokens(sql)[0].Value(); got != want {
			t.Errorf("%s is %q, want %q", sql, got, want)
		}
	}
}

func TestCompact(t *testing.T) {
	got := Compact(" SELECT a, -- why\n\t'x  y'/**/FROM  t(1) ")
	if want := "SELECT a, 'x  y' FROM t(1)"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzTokens(f *testing.F) {
	for _, seed := range []string{`it's \'; --`, `E'\`, `$a$ $b`, `/*/`, `a[:'x`, `U&"`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		end := 0
		for token := range NewScanner(text).All() {
			if token.Text == "" || strings.TrimSpace(text[end:token.Offset]) != "" || text[token.Offset:token.End()] != token.Text {
				t.Fatalf("%+v does not follow offset %d", token, end)
			}
			end = token.End()
			token.Value()
		}
		if quoted := Tokens(Quote(text) + ";"); len(quoted) != 2 || quoted[0].Value() != text {
			t.Fatalf("quoted, it reads back as %+v", quoted)
		}
	})
}
