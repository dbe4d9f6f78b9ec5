package db

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/windows"
)

const (
	exeSuffix        = ".exe"
	sharedMemoryType = "windows"
	passwordFile     = "pgpass"
)

// watcherScript cleans up when its input closes, however racedemo ends.
// Paths come in variables, which cmd expands after it has parsed the line.
const watcherScript = `cmd /d /v:on /s /c "more >nul & "!PG_CTL!" stop -m immediate -D "!DIR!\` + dataDir + `" & rmdir /s /q "!DIR!""`

// account is who a private server runs as: on Windows, always the current user.
type account struct{ name string }

func serverAccount() (account, error)      { return account{}, nil }
func (account) own(*os.Root, string) error { return nil }
func (account) reaches(string) bool        { return true }

// processGroup is the directory and processes of a private server. Neither
// outlives racedemo, and Ctrl-C at the console does not reach them.
type processGroup struct {
	account account
	dir     string
	pgCtl   string
	watcher *exec.Cmd
	input   io.Closer // the watcher's
}

func newProcessGroup(account account, b binaries) (*processGroup, error) {
	dir, err := os.MkdirTemp("", "racedemo-")
	if err != nil {
		return nil, err
	}
	s := &processGroup{account: account, dir: dir, pgCtl: b.path("pg_ctl"), watcher: exec.Command("cmd")}
	s.include(s.watcher)
	s.watcher.SysProcAttr.CmdLine = watcherScript
	s.watcher.Env = append(os.Environ(), "PG_CTL="+s.pgCtl, "DIR="+dir)
	if s.input, err = s.watcher.StdinPipe(); err == nil {
		err = s.watcher.Start()
	}
	if err != nil {
		os.Remove(dir)
		return nil, fmt.Errorf("starting its watcher: %w", err)
	}
	return s, nil
}

// include gives cmd a hidden console of its own.
func (*processGroup) include(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW}
}

// quit asks for an immediate shutdown, with no checkpoint.
func (s *processGroup) quit(process *os.Process) {
	if exec.Command(s.pgCtl, "kill", "QUIT", strconv.Itoa(process.Pid)).Run() != nil {
		_ = process.Kill()
	}
}

func (s *processGroup) remove() error {
	s.input.Close()
	_ = s.watcher.Wait()
	return os.RemoveAll(s.dir)
}

// listen returns where clients connect, and the settings that make the server listen only there.
// Any local user can reach a loopback port, so the server asks for its password.
func (p *private) listen() (host string, port uint16, settings []string, err error) {
	const loopback = "127.0.0.1"
	if err := p.root.WriteFile(dataDir+"/pg_hba.conf", []byte("host all all "+loopback+"/32 scram-sha-256\n"), 0o600); err != nil {
		return "", 0, nil, err
	}
	if err := p.root.WriteFile(passwordFile, []byte("*:*:*:*:"+p.template.Password+"\n"), 0o600); err != nil {
		return "", 0, nil, err
	}
	free, err := net.Listen("tcp", loopback+":0")
	if err != nil {
		return "", 0, nil, err
	}
	defer free.Close()
	return loopback, uint16(free.Addr().(*net.TCPAddr).Port), []string{"listen_addresses=" + loopback, "unix_socket_directories="}, nil
}

// psqlArgs turns the last argument, the database, into one that names the password file too.
func (p *private) psqlArgs(args []string) []string {
	path := strings.ReplaceAll(filepath.ToSlash(filepath.Join(p.dir, passwordFile)), "'", `\'`)
	args[len(args)-1] = fmt.Sprintf("dbname=%s passfile='%s'", args[len(args)-1], path)
	return args
}

func commandLine(program string, args []string) string {
	return windows.ComposeCommandLine(append([]string{program}, args...))
}
