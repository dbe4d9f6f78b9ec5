package proxy

import (
	"bufio"
	"encoding/binary"
	"io"

	"github.com/jackc/pgx/v5/pgproto3"
)

// The kinds of message that a client sends.
const (
	query        = 'Q'
	parse        = 'P'
	bind         = 'B'
	describe     = 'D'
	execute      = 'E'
	closeObject  = 'C'
	flush        = 'H'
	syncPoint    = 'S'
	functionCall = 'F'
	terminate    = 'X'
	copyData     = 'd'
	copyDone     = 'c'
	copyFail     = 'f'
)

// The kinds of message that a server sends.
const (
	parseComplete        = '1'
	bindComplete         = '2'
	closeComplete        = '3'
	parameterDescription = 't'
	rowDescription       = 'T'
	noData               = 'n'
	dataRow              = 'D'
	commandComplete      = 'C'
	emptyQuery           = 'I'
	portalSuspended      = 's'
	copyInResponse       = 'G'
	noticeResponse       = 'N'
	notification         = 'A'
	errorResponse        = 'E'
	readyForQuery        = 'Z'
)

const (
	headerSize = 5
	maxFrame   = 1 << 30 // PostgreSQL's own limit
)

// frame is one message as it was sent, so that it can be kept and passed on unchanged.
type frame struct {
	bytes []byte
	more  bool // another arrived together with it
}

func (f frame) kind() byte { return f.bytes[0] }

// decode leaves a malformed message partly read, for the other side to refuse.
func (f frame) decode(message pgproto3.Message) { _ = message.Decode(f.bytes[headerSize:]) }

// rewritten is the frame with its SQL, if it has any, changed by rewrite.
func (f frame) rewritten(rewrite func(sql string) string) frame {
	switch {
	case rewrite == nil:
	case f.kind() == query:
		var m pgproto3.Query
		f.decode(&m)
		f.bytes = encode(&pgproto3.Query{String: rewrite(m.String)})
	case f.kind() == parse:
		var m pgproto3.Parse
		f.decode(&m)
		m.Query = rewrite(m.Query)
		f.bytes = encode(&m)
	}
	return f
}

// encode writes the proxy's own messages, which fail only by being longer than a frame.
func encode(messages ...pgproto3.Message) []byte {
	var bytes []byte
	for _, message := range messages {
		bytes, _ = message.Encode(bytes)
	}
	return bytes
}

// frames reads messages until the sender leaves or stop is closed.
func frames(from io.Reader, stop <-chan struct{}) <-chan frame {
	out := make(chan frame, 16)
	go func() {
		defer close(out)
		reader := bufio.NewReader(from)
		for {
			header, err := reader.Peek(headerSize)
			if err != nil {
				return
			}
			size := int64(binary.BigEndian.Uint32(header[1:])) + 1
			if size < headerSize || size > maxFrame {
				return
			}
			bytes := make([]byte, size)
			if _, err := io.ReadFull(reader, bytes); err != nil {
				return
			}
			select {
			case out <- frame{bytes, reader.Buffered() > 0}:
			case <-stop:
				return
			}
		}
	}()
	return out
}
