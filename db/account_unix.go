//go:build unix

package db

import (
	"errors"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
)

// account is who a private server runs as. PostgreSQL refuses root.
type account struct {
	name     string // empty for the current user
	uid, gid int    // -1 for the current user
}

func serverAccount() (account, error) {
	if os.Geteuid() != 0 {
		return account{uid: -1, gid: -1}, nil
	}
	for _, name := range []string{"postgres", "nobody"} {
		if u, err := user.Lookup(name); err == nil {
			uid, uidErr := strconv.Atoi(u.Uid)
			gid, gidErr := strconv.Atoi(u.Gid)
			return account{name, uid, gid}, errors.Join(uidErr, gidErr)
		}
	}
	return account{}, errors.New("PostgreSQL refuses to run as root, and there is no user postgres or nobody; run as another user")
}

func (a account) credential() *syscall.Credential {
	if a.name == "" {
		return nil
	}
	return &syscall.Credential{Uid: uint32(a.uid), Gid: uint32(a.gid)}
}

func (a account) own(root *os.Root, name string) error {
	if a.name == "" {
		return nil
	}
	return root.Lchown(name, a.uid, a.gid)
}

// reaches reports whether the account may enter dir, an absolute path.
func (a account) reaches(dir string) bool {
	if a.name == "" {
		return true
	}
	info, err := os.Stat(dir)
	if err != nil {
		return false
	}
	search := os.FileMode(0o001)
	switch owner := info.Sys().(*syscall.Stat_t); {
	case owner.Uid == uint32(a.uid):
		search = 0o100
	case owner.Gid == uint32(a.gid):
		search = 0o010
	}
	return info.Mode()&search != 0 && (dir == "/" || a.reaches(filepath.Dir(dir)))
}
