package serverlog

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"regexp"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxRecord is how much of one message is kept. No race file could hold more.
const maxRecord = 1 << 20

// record is one message of the server, not yet decoded. Its text is valid until the next.
type record struct {
	text   []byte
	line   int
	offset int64
	format *format
}

// format is one of the values of log_destination.
type format struct {
	// continues reports whether a line belongs to the record before it.
	continues func(record, line []byte) bool
	decode    func(record []byte) (entry, bool)
}

var csvStart = regexp.MustCompile(`^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d+ [^,]+,("[^"]*")?,("[^"]*")?,\d+,`)

// detect returns nil for a line that starts no record, as where a log was cut.
func detect(line []byte) *format {
	switch {
	case bytes.HasPrefix(line, []byte(`{"`)) && bytes.Contains(line, []byte(`"error_severity"`)):
		return &format{func(_, _ []byte) bool { return false }, decodeJSON}
	case csvStart.Match(line):
		return &format{continuesCSV, decodeCSV}
	case startsMessage(line):
		return &format{func(_, line []byte) bool { return !startsMessage(line) }, decodeText}
	}
	return nil
}

// each hands use the records of a log, until it returns false.
func each(ctx context.Context, log io.ReadSeeker, use func(record) bool) error {
	lines, err := open(log)
	if err != nil {
		return err
	}
	var current record
	var line []byte
	var offset int64
	for number := 1; ; number++ {
		if number%4096 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		if line, err = readLine(lines, line[:0]); len(line) == 0 {
			break
		}
		offset += int64(len(line))
		switch {
		case current.format == nil:
			current = record{append(current.text[:0], line...), number, offset, detect(line)}
		case !current.format.continues(current.text, line):
			if !use(current) {
				return nil
			}
			current = record{append(current.text[:0], line...), number, offset, current.format}
		case len(current.text) < maxRecord:
			current.text = append(current.text, line...)
		}
	}
	if current.format != nil {
		use(current)
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// open reads from the start, as UTF-8, a log that may have been compressed when it was rotated.
func open(log io.ReadSeeker) (*bufio.Reader, error) {
	if _, err := log.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	raw := bufio.NewReader(log)
	var text io.Reader = raw
	if magic, _ := raw.Peek(2); string(magic) == "\x1f\x8b" {
		unzipped, err := gzip.NewReader(raw)
		if err != nil {
			return nil, err
		}
		text = unzipped
	}
	return bufio.NewReaderSize(transform.NewReader(text, unicode.BOMOverride(transform.Nop)), 1<<16), nil
}

// readLine ends the line with LF alone, and drops what is past maxRecord.
func readLine(from *bufio.Reader, line []byte) ([]byte, error) {
	for {
		part, more, err := from.ReadLine()
		if err != nil {
			return line, err
		}
		if len(line) < maxRecord {
			line = append(line, part...)
		}
		if !more {
			return append(line, '\n'), nil
		}
	}
}
