package expr

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/shopspring/decimal"
)

const (
	maxDigits      = 1000 // on each side of the point
	quotientDigits = 16   // the least that PostgreSQL keeps
)

var (
	errTooLong        = fmt.Errorf("a number has more than %d digits", maxDigits)
	errDivisionByZero = errors.New("division by zero")

	numberSyntax = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)
)

func parseNumber(text string) (Value, error) {
	d, err := parseDecimal(text)
	if err != nil {
		return Value{}, err
	}
	return fromDecimal(d)
}

func parseDecimal(text string) (decimal.Decimal, error) {
	if !numberSyntax.MatchString(text) {
		return decimal.Zero, fmt.Errorf("%s is not a number", String(text).brief())
	}
	if len(text) > 2*maxDigits+len("-.") {
		return decimal.Zero, errTooLong
	}
	d, err := decimal.NewFromString(text)
	if err != nil || tooLong(d) {
		return decimal.Zero, errTooLong
	}
	return d, nil
}

func tooLong(d decimal.Decimal) bool {
	return d.Exponent() < -maxDigits || magnitude(d) > maxDigits
}

// magnitude is the number of digits before the point; it is negative for 0.001.
func magnitude(d decimal.Decimal) int { return d.NumDigits() + int(d.Exponent()) }

func scale(d decimal.Decimal) int32 { return max(0, -d.Exponent()) }

// fromDecimal keeps trailing zeros, so that 1.50 + 1.50 is 3.00 as in SQL.
func fromDecimal(d decimal.Decimal) (Value, error) {
	if tooLong(d) {
		return Value{}, errTooLong
	}
	return Value{Kind: Number, Text: d.StringFixed(scale(d))}, nil
}

// smallInt reads an integer that can be added to another without overflow.
func smallInt(v Value) (int64, bool) {
	if len(v.Text) > 18 || strings.Contains(v.Text, ".") {
		return 0, false
	}
	n, err := strconv.ParseInt(v.Text, 10, 64)
	return n, err == nil
}

// infinity ranks the numbers that are not decimals as PostgreSQL sorts them.
func infinity(v Value) int {
	switch v.Text {
	case "-Infinity":
		return -1
	case "Infinity":
		return 1
	case "NaN":
		return 2
	}
	return 0
}

func decimals(a, b Value) (x, y decimal.Decimal, err error) {
	if x, err = parseDecimal(a.Text); err == nil {
		y, err = parseDecimal(b.Text)
	}
	return x, y, err
}

func compareNumbers(a, b Value) (int, error) {
	if x, ok := smallInt(a); ok {
		if y, ok := smallInt(b); ok {
			return cmp.Compare(x, y), nil
		}
	}
	if infinity(a) != 0 || infinity(b) != 0 {
		return cmp.Compare(infinity(a), infinity(b)), nil
	}
	x, y, err := decimals(a, b)
	return x.Cmp(y), err
}

// calculate applies one of + - * / % to two numbers.
func calculate(operator string, a, b Value) (Value, error) {
	if x, ok := smallInt(a); ok {
		if y, ok := smallInt(b); ok {
			if n, ok := calculateInts(operator, x, y); ok {
				return Int(n), nil
			}
		}
	}
	x, y, err := decimals(a, b)
	switch {
	case err != nil:
		return Value{}, err
	case operator == "+":
		return fromDecimal(x.Add(y))
	case operator == "-":
		return fromDecimal(x.Sub(y))
	case operator == "*":
		return fromDecimal(x.Mul(y))
	case y.IsZero():
		return Value{}, errDivisionByZero
	case operator == "%":
		return fromDecimal(x.Mod(y))
	}
	return fromDecimal(divide(x, y))
}

// calculateInts leaves overflow and division by zero to the decimals.
func calculateInts(operator string, x, y int64) (int64, bool) {
	switch {
	case operator == "+":
		return x + y, true
	case operator == "-":
		return x - y, true
	case y == 0:
		return 0, false
	case operator == "*":
		return x * y, x*y/y == x
	case operator == "%":
		return x % y, true
	}
	return x / y, true
}

func divide(x, y decimal.Decimal) decimal.Decimal {
	least := max(scale(x), scale(y))
	if least == 0 {
		quotient, _ := x.QuoRem(y, 0)
		return quotient
	}
	places := min(maxDigits, max(least, int32(quotientDigits+max(0, magnitude(y)-magnitude(x)))))
	quotient := x.DivRound(y, places)
	// Zeros that only the division added are noise: 1.0 / 4 is 0.25.
	_, fraction, _ := strings.Cut(quotient.String(), ".")
	return quotient.Round(max(least, int32(len(fraction))))
}
