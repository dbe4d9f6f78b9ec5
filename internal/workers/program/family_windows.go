package program

import (
	"os/exec"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// family is a job object. Windows kills its processes when racedemo's handle closes.
type family struct{ job windows.Handle }

func shell(line string) *exec.Cmd {
	command := exec.Command("cmd")
	command.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd /d /s /c "` + line + `"`}
	return command
}

func startFamily(command *exec.Cmd) (*family, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	f := &family{job}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err == nil {
		err = f.adopt(command)
	}
	if err != nil {
		f.kill()
		return nil, err
	}
	return f, nil
}

func (f *family) adopt(command *exec.Cmd) error {
	if err := command.Start(); err != nil {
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

// alive reports whether any process of the family is left.
func (f *family) alive() bool {
	var accounts struct { // JOBOBJECT_BASIC_ACCOUNTING_INFORMATION
		times                             [4]int64
		faults, total, active, terminated uint32
	}
	err := windows.QueryInformationJobObject(f.job, windows.JobObjectBasicAccountingInformation,
		uintptr(unsafe.Pointer(&accounts)), uint32(unsafe.Sizeof(accounts)), nil)
	return err == nil && accounts.active > 0
}

func (f *family) kill() { _ = windows.CloseHandle(f.job) }
