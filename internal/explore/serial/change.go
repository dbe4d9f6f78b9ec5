package serial

import (
	"encoding/json"
	"strconv"
	"strings"

	"racedemo/internal/result"
)

// inserted is the position of a row that the starting state does not have.
const inserted = -1

// null is the cell of a NULL.
const null = "null"

// change is a row that the workers inserted, updated or deleted.
type change struct {
	table *table
	// position is the row's place in the starting state. Unlike its key, that is
	// the same in every scratch database.
	position      int
	before, after row // either may be nil
	was, is       map[path]string
	start         []string // the rows that its table began with
}

// row holds each column as JSON.
type row map[string]json.RawMessage

func parseRow(line string) row {
	r := row{}
	_ = json.Unmarshal([]byte(line), &r) // PostgreSQL wrote it
	return r
}

func (r row) key(t *table) string {
	var key []string
	for _, name := range t.Key {
		key = append(key, string(r[name]))
	}
	return strings.Join(key, ",")
}

// cell is one column, for people.
func (r row) cell(name string) result.Cell {
	const longest = 200
	value := string(r[name])
	cell := result.Cell{Name: name, Text: value, Bare: !strings.HasPrefix(value, "{") && !strings.HasPrefix(value, "[")}
	if value == null || value == "" {
		cell.Text = "NULL"
	} else if json.Unmarshal(r[name], &cell.Text) == nil {
		cell.Bare = false
	}
	if len(cell.Text) > longest {
		cell.Text, cell.Bare = strings.ToValidUTF8(cell.Text[:longest], "")+"…", false
	}
	return cell
}

// path is a column, or one value inside a column that holds JSON or an array.
// Those are told apart so that a time in a document does not hide the rest of it.
type path struct{ column, inside string }

func flatten(at path, value json.RawMessage, cells map[path]string) {
	var text string
	var object map[string]json.RawMessage
	var array []json.RawMessage
	switch {
	case value[0] == '{' && json.Unmarshal(value, &object) == nil && len(object) > 0:
		for name, member := range object {
			flatten(path{at.column, at.inside + "." + name}, member, cells)
		}
	case value[0] == '[' && json.Unmarshal(value, &array) == nil && len(array) > 0:
		for i, element := range array {
			flatten(path{at.column, at.inside + "." + strconv.Itoa(i)}, element, cells)
		}
	case value[0] == '"' && json.Unmarshal(value, &text) == nil && strings.IndexAny(text, "{[") == 0 && json.Valid([]byte(text)):
		flatten(at, json.RawMessage(text), cells)
	case value[0] != '"' && strings.Contains(string(value), ".") && !strings.ContainsAny(string(value), "eE"):
		cells[at] = strings.TrimSuffix(strings.TrimRight(string(value), "0"), ".") // 1.50 is 1.5
	default:
		cells[at] = string(value)
	}
}
