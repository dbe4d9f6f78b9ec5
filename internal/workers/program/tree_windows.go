package program

import (
	"os/exec"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// tree is a job object. Windows kills its processes when racedemo's handle closes.
type tree struct{ job windows.Handle }

func shell(line string) *exec.Cmd {
	command := exec.Command("cmd")
	command.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd /d /s /c "` + line + `"`}
	return command
}

func startTree(command *exec.Cmd, start func(*exec.Cmd) error) (*tree, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	f := &tree{job}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err == nil {
		err = f.adopt(command, start)
	}
	if err != nil {
		f.kill()
		return nil, err
	}
	return f, nil
}

func (f *tree) adopt(command *exec.Cmd, start func(*exec.Cmd) error) error {
	if err := start(command); err != nil {
		return err
	}
	var assigned error
	err := command.Process.WithHandle(func(handle uintptr) {
		assigned = windows.AssignProcessToJobObject(f.job, windows.Handle(handle))
	})
	if err == nil {
		err = assigned
	}
	if err != nil {
		_ = command.Process.Kill()
		_ = command.Wait() // it reports the kill
	}
	return err
}

func (*tree) reap() {}

// alive reports whether any process of the tree is left.
func (f *tree) alive() bool {
	var accounts struct { // JOBOBJECT_BASIC_ACCOUNTING_INFORMATION
		times                             [4]int64
		faults, total, active, terminated uint32
	}
	err := windows.QueryInformationJobObject(f.job, windows.JobObjectBasicAccountingInformation,
		uintptr(unsafe.Pointer(&accounts)), uint32(unsafe.Sizeof(accounts)), nil)
	return err == nil && accounts.active > 0
}

func (f *tree) kill() { _ = windows.CloseHandle(f.job) }
