package result

import "reflect"

// Redact passes every text in the result through hide, so that no field that is
// added later can be forgotten.
func (r *Result) Redact(hide func(string) string) { redact(reflect.ValueOf(r), hide) }

func redact(v reflect.Value, hide func(string) string) {
	switch v.Kind() {
	case reflect.String:
		// Named types hold racedemo's own words, such as verdicts.
		if v.CanSet() && v.Type() == reflect.TypeFor[string]() {
			v.SetString(hide(v.String()))
		}
	case reflect.Pointer:
		if !v.IsNil() {
			redact(v.Elem(), hide)
		}
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			redact(v.Index(i), hide)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			redact(v.Field(i), hide)
		}
	}
}
