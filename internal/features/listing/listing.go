// Package listing writes a session out again, a command to a line, for people to follow.
package listing

import (
	"strings"
	"time"

	"racedemo/internal/syntax/race"
	"racedemo/internal/syntax/sqltext"
)

// Line is one command, or one arm of an \if.
type Line struct {
	// Command is nil for \if, \elif, \else, \endif and \until.
	Command race.Command
	Indent  string
	// Text is a statement's SQL with no ending, or any other command as written.
	Text string
}

// Of lists a session.
func Of(session *race.Session) []Line { return block(session.Body, "") }

// Code is a strategy as a race file has it: its lesson, what it adds to the setup, and its sessions.
func Code(strategy *race.Strategy) string {
	var code strings.Builder
	code.WriteString("-- @strategy " + strategy.Name + "\n")
	for line := range strings.Lines(strategy.About) {
		code.WriteString(strings.TrimSpace("-- "+line) + "\n")
	}
	if len(strategy.OwnSetup) > 0 {
		code.WriteString("-- @setup\n")
	}
	for _, statement := range strategy.OwnSetup {
		code.WriteString(statement.SQL + ";\n")
	}
	for _, session := range strategy.Sessions {
		code.WriteString("-- @session " + session.Name + "\n")
		if len(session.Catch) > 0 {
			code.WriteString("-- @catch " + strings.Join(session.Catch, " ") + "\n")
		}
		if len(session.Retry) > 0 {
			code.WriteString("-- @retry " + strings.Join(session.Retry, " ") + "\n")
		}
		for _, line := range Of(session) {
			code.WriteString(line.Indent + line.String() + "\n")
		}
	}
	return code.String()
}

// String is the line as a race file has it, but for its indent.
func (l Line) String() string {
	switch statement, ok := l.Command.(*race.Statement); {
	case !ok:
		return l.Text
	case statement.Gset:
		return l.Text + strings.TrimRight(` \gset `+statement.Prefix, " ")
	}
	return l.Text + ";"
}

func block(body []race.Command, indent string) []Line {
	var lines []Line
	for _, command := range body {
		decision, ok := command.(*race.If)
		if !ok {
			lines = append(lines, Line{command, indent, spell(command)})
			if statement, ok := command.(*race.Statement); ok && statement.Until != nil {
				lines = append(lines, Line{Indent: indent, Text: `\until ` + statement.Until.Condition.String()})
			}
			continue
		}
		word := `\if `
		for _, branch := range decision.Branches {
			text := `\else`
			if branch.Condition != nil {
				text, word = word+branch.Condition.String(), `\elif `
			}
			lines = append(lines, Line{Indent: indent, Text: text})
			lines = append(lines, block(branch.Body, indent+"  ")...)
		}
		lines = append(lines, Line{Indent: indent, Text: `\endif`})
	}
	return lines
}

func spell(command race.Command) string {
	switch c := command.(type) {
	case *race.Statement:
		return sqltext.Compact(c.SQL)
	case *race.Set:
		return `\set ` + c.Name + " " + c.Value.String()
	case *race.Sleep:
		unit := map[time.Duration]string{time.Microsecond: "us", time.Millisecond: "ms", time.Second: "s"}[c.Unit]
		return strings.Join([]string{`\sleep`, c.Amount.String(), unit}, " ")
	case *race.Wait:
		return `\wait ` + c.Channel
	case *race.Fail:
		return `\fail ` + c.Text
	case *race.Effect:
		return `\effect ` + c.Name
	}
	return `\retry`
}
