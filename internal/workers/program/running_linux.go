package program

import (
	"bytes"
	"os"
	"strconv"
	"strings"
)

// running reports whether a process or one of its descendants is using a
// processor or the disk, or is waiting for one.
func running(pid string) bool {
	threads, _ := os.ReadDir("/proc/" + pid + "/task") // one that has gone is not running
	for _, thread := range threads {
		dir := "/proc/" + pid + "/task/" + thread.Name()
		stat, _ := os.ReadFile(dir + "/stat")
		// The state follows the name, which is in parentheses and may hold anything.
		if state := stat[bytes.LastIndexByte(stat, ')')+1:]; bytes.HasPrefix(state, []byte(" R")) || bytes.HasPrefix(state, []byte(" D")) {
			return true
		}
		children, _ := os.ReadFile(dir + "/children")
		for child := range strings.FieldsSeq(string(children)) {
			if running(child) {
				return true
			}
		}
	}
	return false
}

func (p *process) running() bool {
	return p.tree != nil && running(strconv.Itoa(p.tree.command.Process.Pid))
}
