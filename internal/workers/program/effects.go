package program

import (
	"bytes"
	"os"
	"strings"
	"sync"
)

// effects collects the lines "effect: NAME" from a process's standard output.
type effects struct {
	// pipe is racedemo's own way into that output. A zero byte written there comes
	// after all that the process has printed so far, so its arrival shows that all has been read.
	pipe     *os.File
	caughtUp chan struct{}
	ended    chan struct{} // closed at the end of the output

	mutex   sync.Mutex
	partial []byte
	names   []string
}

func (e *effects) Write(output []byte) (int, error) {
	const longestLine = 1000
	e.mutex.Lock()
	defer e.mutex.Unlock()
	for _, b := range output {
		switch {
		case b == '\n':
			e.endLine()
		case b != 0 && len(e.partial) < longestLine:
			e.partial = append(e.partial, b)
		}
	}
	if bytes.IndexByte(output, 0) >= 0 && len(e.caughtUp) == 0 {
		e.caughtUp <- struct{}{}
	}
	return len(output), nil
}

func (e *effects) endLine() {
	if name, ok := bytes.CutPrefix(e.partial, []byte("effect: ")); ok && len(bytes.TrimSpace(name)) > 0 {
		e.names = append(e.names, strings.ToValidUTF8(string(bytes.TrimSpace(name)), ""))
	}
	e.partial = e.partial[:0]
}

// take returns the effects printed since it was last called. At the last call a line needs no end.
func (e *effects) take(last bool) []string {
	if e.pipe == nil {
		return nil // a request has no output
	}
	select {
	case <-e.caughtUp: // from a zero byte of the process's own
	default:
	}
	if _, err := e.pipe.Write([]byte{0}); err == nil {
		select {
		case <-e.caughtUp:
		case <-e.ended:
		}
	}
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if last {
		e.endLine()
	}
	names := e.names
	e.names = nil
	return names
}

// reportEffects tells the pacer what the worker has done outside the database since its last step.
func (t *thread) reportEffects(last bool) error {
	w := t.worker
	for _, name := range w.process.effects.take(last) {
		w.effects++
		if err := t.pacer.Effect(hide(name, w.group.password)); err != nil {
			return err
		}
	}
	return nil
}
