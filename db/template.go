package db

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/gob"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// templateFormat is raised whenever initialise or the template type changes.
const templateFormat = 1

// template is what initdb made, kept so that it need not run again.
//
// Every database of a new cluster has the same files, and PostgreSQL looks at
// them only when someone connects. So they are kept once, and written for each
// database when it is first wanted.
type template struct {
	Version  string
	Password string   // of the superuser, for TCP; a socket needs none
	Cluster  []file   // everything outside the databases, parents first
	Database []file   // the files of any one database
	System   []string // the directories of template0, template1 and postgres
	Spares   []string // the directories of the spare databases, in order
}

type file struct {
	Name string
	Dir  bool
	Data []byte
}

// templatePath is "" when there is no cache.
func templatePath(b binaries) string {
	cache, err := CacheDir()
	if err != nil {
		return ""
	}
	key := sha256.Sum256(fmt.Append(nil, templateFormat, b.identity))
	return filepath.Join(cache, templatesDir, fmt.Sprintf("cluster-%x", key[:8]))
}

// cachedTemplate reads the template at path, or builds and stores it.
// A cache that cannot be used only costs time.
func cachedTemplate(ctx context.Context, path string, build func() (*template, error)) (*template, error) {
	if t := readTemplate(path); t != nil {
		return t, nil
	}
	if path == "" || os.MkdirAll(filepath.Dir(path), 0o700) != nil {
		return build()
	}
	// The lock only spares first runs from all building at once, so a stuck holder is not awaited for ever.
	lock := flock.New(path + ".lock")
	defer lock.Close()
	wait, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	_, _ = lock.TryLockContext(wait, 10*time.Millisecond)
	if t := readTemplate(path); t != nil {
		return t, nil
	}
	t, err := build()
	if err == nil && t.store(path) != nil {
		os.Remove(path)
	}
	return t, err
}

// readTemplate returns nil for a file that is missing, damaged or still being written.
func readTemplate(path string) *template {
	data, err := os.ReadFile(path)
	if err != nil || len(data) < crc32.Size || binary.BigEndian.Uint32(data) != crc32.ChecksumIEEE(data[crc32.Size:]) {
		return nil
	}
	var t template
	if gob.NewDecoder(bytes.NewReader(data[crc32.Size:])).Decode(&t) != nil {
		return nil
	}
	return &t
}

func (t *template) store(path string) error {
	buffer := bytes.NewBuffer(make([]byte, crc32.Size))
	if err := gob.NewEncoder(buffer).Encode(t); err != nil {
		return err
	}
	data := buffer.Bytes()
	binary.BigEndian.PutUint32(data, crc32.ChecksumIEEE(data[crc32.Size:]))
	if err := os.RemoveAll(path); err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}
