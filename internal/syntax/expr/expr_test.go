package expr

import (
	"strings"
	"testing"
)

type variables map[string]Value

func (v variables) Lookup(name string) (Value, bool) { value, ok := v[name]; return value, ok }
func (variables) Random(_, hi int64) int64           { return hi }

var sample = variables{
	"n": Int(7), "minus": Int(-2), "nothing": {}, "code": String("042"), "t": String("t"),
	"nan": {Kind: Number, Text: "NaN"}, "float": {Kind: Number, Text: "1e+20", Type: 701},
}

func eval(src string) (Value, error) {
	e, err := Parse(src)
	if err != nil {
		return Value{}, err
	}
	return e.Eval(sample)
}

func TestEval(t *testing.T) {
	for src, want := range map[string]string{
		"1 + 2 * 3 - 4 - 1": "2", "(1+2)*-:n": "(-21)", "-7 / 2": "(-3)", "-7 % 2": "(-1)", ":n=-:minus+5": "true",
		"0.1 + 0.2 = 0.3": "true", "100.10 - 19.99": "80.11", "1.50 + 1.50": "3.00", "1.0 / 4": "0.25", "6.00 / 2": "3.00",
		"2.0 / 3": "0.6666666666666667", "5.5 % 2": "1.5", "1_000 + 1e3": "2000", "0 * 0": "0",
		"9223372036854775807 + 1": "9223372036854775808", "4294967296 * 4294967296 / 3": "6148914691236517205",
		":float > 1": "true", ":nan > :float": "true", ":nan = :nan": "true", ":nan": "'NaN'::numeric",
		"1 <> 2 AND 1 != 2 AND 2 >= 2 AND 1 <= 2 AND 9 < 10": "true", "'9' < '10'": "false",
		"NULL = NULL": "NULL", "NOT NULL": "NULL", "NULL AND false": "false", "NULL AND true": "NULL",
		"NULL OR true": "true", "false OR NULL": "NULL", "false AND 1/0": "false", "true OR false AND false": "true",
		"NOT :n = 1": "true", ":nothing + 1 is null": "true", "NOT :n IS NOT NULL": "false", "2 AND 'yes'": "true",
		":code = 42": "true", ":code = '42'": "false", ":code + 1": "43", ":t = true": "true", "false < true": "true",
		":'n'": "'7'", ":'nothing'": "NULL", "'a' || 1 + 1 || true": "'a2true'", "'a' || NULL": "NULL",
		`'it''s \'`: `E'it''s \\'`, "random(1, :n) -- dice": "7", "random(1, NULL)": "NULL", "off": "false",
	} {
		if got, err := eval(src); err != nil || got.Literal() != want {
			t.Errorf("%s = %s, %v; want %s", src, got.Literal(), err, want)
		}
	}
}

func TestErrors(t *testing.T) {
	for src, want := range map[string]string{
		"": "expected a value", "1 +": "expected a value", "(1": `expected ")"`, "1 2": "expected an operator",
		"1 == 1": "write = to compare", "stock > 0": "write :stock", "abs(1)": `\gset`, "'a": "never closed",
		"1 < 2 < 3": "chained", "1 IS 2": "expected NULL", ":typo": "unknown variable :typo",
		"1 / 0": "division by zero", "1.0 % 0": "division by zero", "'a' + 1": "'a' is not a number",
		"true + 1": "not a number", "true = 1": "cannot compare", "NOT 'maybe'": "neither true nor false",
		"random()": "needs its range", "random(2, 1)": "empty range", "random(1, 2.5)": "integers",
		"random(0, 9223372036854775807)": "too wide",
		"1e999999999":                    "digits", "1e-999999999": "digits", "1e999 * 1e999": "digits", "'1e99999999' > 1": "digits",
		strings.Repeat("(", 65) + "1": "nested", strings.Repeat("NOT ", 65) + "1": "nested",
		strings.Repeat("1+", maxTokens) + "1": "parts",
	} {
		if _, err := eval(src); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %q", src, err, want)
		}
	}
}

func TestConditions(t *testing.T) {
	for src, want := range map[string]bool{"NULL": false, "0": false, "0.00": false, ":minus": true, ":t": true, "'OFF'": false} {
		e, _ := Parse(src)
		if got, err := e.Test(sample); got != want || err != nil {
			t.Errorf("%s is %v, %v", src, got, err)
		}
	}
}

func TestVariables(t *testing.T) {
	e, _ := Parse(":minus  > 1-:minus AND :'n' = :later")
	if got, want := e.Describe(sample), "minus (-2) > 1-minus (-2) AND n ('7') = :later"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got := strings.Join(e.Variables(), " "); got != "minus n later" || e.Random() {
		t.Errorf("variables %s, random %v", got, e.Random())
	}
	if got, _ := eval("(:float)"); got != sample["float"] {
		t.Errorf("a plain variable became %+v", got)
	}
}

func TestParseValue(t *testing.T) {
	for text, want := range map[string]string{
		"10": "10", "-1.50": "(-1.50)", "1e3": "1000", ".5": "0.5", "TRUE": "true", "null": "NULL", "": "''",
		"042": "'042'", "1e5x": "'1e5x'", "+4420": "'+4420'", "'a''b'": "'a''b'", "'10'": "'10'",
		"'a''": "'''a'''''", "'a' OR 'b'": "'''a'' OR ''b'''", "NaN": "'NaN'",
	} {
		if got := ParseValue(text).Literal(); got != want {
			t.Errorf("%s is %s, want %s", text, got, want)
		}
	}
}

func FuzzEval(f *testing.F) {
	for _, seed := range []string{"1.5 / -:n % 3", "NOT :t OR :code || 'x' IS NULL", "random(1, 1e3) * 1e-900", ":float / .7"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, src string) {
		value, err := eval(src)
		if err != nil || value.Type != 0 || infinity(value) != 0 {
			return
		}
		if again, err := eval(value.Literal()); err != nil || again != value {
			t.Fatalf("%+v reads back as %+v, %v", value, again, err)
		}
	})
}

func BenchmarkCondition(b *testing.B) {
	e, _ := Parse(":n - 1 > 0 AND :minus % 2 = 0")
	b.ReportAllocs()
	for b.Loop() {
		if ok, _ := e.Test(sample); !ok {
			b.Fatal("false")
		}
	}
}
