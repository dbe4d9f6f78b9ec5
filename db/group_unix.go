//go:build unix

package db

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"al.essio.dev/pkg/shellescape"
	"golang.org/x/sys/unix"
)

const (
	exeSuffix = ""
	// sharedMemoryType keeps dynamic shared memory in the data directory, so it goes with it.
	sharedMemoryType = "mmap"

	maxSocketDir = 85  // with the socket's name, under the 104 bytes of macOS
	maxTempDir   = 800 // with a data file's name, under PostgreSQL's 1024 bytes
)

// watcherScript cleans up when its input closes, which even SIGKILL of racedemo
// brings about. It stops its process group, waits until no process holds
// descriptor 3, frees the System V segment that a killed postmaster leaves,
// and removes its arguments.
const watcherScript = `trap '' HUP INT QUIT TERM
read -r line
kill -s QUIT 0
read -r line <&3
for pid in "$1"/*/postmaster.pid; do
	[ -f "$pid" ] && ipcrm -m "$(awk 'NR == 7 { print $2 }' "$pid")"
done
exec rm -rf -- "$@"`

// processGroup is the directory and process group of a private server. Neither
// outlives racedemo, and Ctrl-C at the terminal does not reach the group.
type processGroup struct {
	account   account
	dir       string
	socketDir string
	watcher   *exec.Cmd
	input     *os.File // the watcher's
	alive     *os.File // held by every process of the server
}

func newProcessGroup(account account, _ binaries) (*processGroup, error) {
	parent, err := tempDir(account)
	if err != nil {
		return nil, err
	}
	name := "racedemo-" + strings.ToLower(rand.Text()[:10])
	s := &processGroup{account: account, dir: filepath.Join(parent, name)}
	s.socketDir = s.dir
	if len(s.dir) > maxSocketDir || strings.ContainsAny(s.dir, `,"`) { // lists of hosts and sockets split at commas
		s.socketDir = filepath.Join("/tmp", name)
	}
	// The watcher comes first, so that no directory is ever without one.
	if err := s.watch(); err != nil {
		return nil, err
	}
	for _, dir := range s.dirs() {
		if err := os.Mkdir(dir, 0o700); err != nil {
			return s, err
		}
		if err := os.Lchown(dir, account.uid, account.gid); err != nil {
			return s, err
		}
	}
	return s, nil
}

func (s *processGroup) dirs() []string { return slices.Compact([]string{s.dir, s.socketDir}) }

// tempDir is the first directory for temporary files that the server can use.
func tempDir(account account) (string, error) {
	for _, dir := range []string{os.TempDir(), "/tmp", "/var/tmp"} {
		dir, err := filepath.Abs(dir)
		if err == nil {
			dir, err = filepath.EvalSymlinks(dir)
		}
		if err == nil && len(dir) <= maxTempDir && unix.Access(dir, unix.W_OK|unix.X_OK) == nil && account.reaches(dir) {
			return dir, nil
		}
	}
	return "", errors.New("no directory for temporary files is writable; set TMPDIR")
}

func (s *processGroup) watch() error {
	reader, input, err := os.Pipe()
	if err != nil {
		return err
	}
	defer reader.Close()
	ended, alive, err := os.Pipe()
	if err != nil {
		input.Close()
		return err
	}
	defer ended.Close()
	s.input, s.alive = input, alive
	s.watcher = exec.Command("/bin/sh", append([]string{"-c", watcherScript, "racedemo-watcher"}, s.dirs()...)...)
	s.watcher.Dir = "/"
	s.watcher.Env = []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")}
	s.watcher.Stdin, s.watcher.ExtraFiles = reader, []*os.File{ended}
	s.watcher.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := s.watcher.Start(); err != nil {
		input.Close()
		alive.Close()
		return fmt.Errorf("starting its watcher: %w", err)
	}
	return nil
}

// include makes cmd run as the account, under the watcher.
func (s *processGroup) include(cmd *exec.Cmd) {
	cmd.ExtraFiles = []*os.File{s.alive}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: s.watcher.Process.Pid, Credential: s.account.credential()}
}

// quit asks for an immediate shutdown, with no checkpoint.
func (*processGroup) quit(process *os.Process) { _ = process.Signal(syscall.SIGQUIT) }

func (s *processGroup) remove() (err error) {
	s.alive.Close()
	s.input.Close()
	stuck := time.AfterFunc(stopTimeout, func() { _ = s.watcher.Process.Kill() })
	defer stuck.Stop()
	if s.watcher.Wait() != nil {
		for _, dir := range s.dirs() {
			err = errors.Join(err, os.RemoveAll(dir))
		}
	}
	return err
}

// listen returns where clients connect, and the settings that make the server listen only there.
func (p *private) listen() (host string, port uint16, settings []string, err error) {
	return p.socketDir, 5432, []string{"listen_addresses=", `unix_socket_directories="` + p.socketDir + `"`}, nil
}

func (*private) psqlArgs(args []string) []string { return args }

func commandLine(program string, args []string) string {
	return shellescape.QuoteCommand(append([]string{program}, args...))
}
