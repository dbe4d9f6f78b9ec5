package db

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const (
	templatesDir = "templates"
	downloadsDir = "downloads"
)

// CacheDir is where templates and downloaded binaries are kept. It may not exist yet.
func CacheDir() (string, error) {
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("there is no cache directory: %w", err)
	}
	return filepath.Join(dir, "racedemo"), nil
}

// CacheEntry is a template or a downloaded PostgreSQL.
type CacheEntry struct {
	Name  string // its path within CacheDir
	Bytes int64
}

// CacheEntries lists the cache.
func CacheEntries() ([]CacheEntry, error) {
	dir, err := CacheDir()
	if err != nil {
		return nil, err
	}
	var entries []CacheEntry
	cache := os.DirFS(dir)
	for _, pattern := range []string{downloadsDir + "/*", templatesDir + "/*"} {
		names, _ := fs.Glob(cache, pattern)
		for _, name := range names {
			if strings.HasSuffix(name, ".lock") {
				continue
			}
			entry := CacheEntry{Name: filepath.FromSlash(name)}
			// Errors are skipped: another run may be clearing the cache.
			_ = fs.WalkDir(cache, name, func(_ string, file fs.DirEntry, err error) error {
				if err == nil && file.Type().IsRegular() {
					if info, err := file.Info(); err == nil {
						entry.Bytes += info.Size()
					}
				}
				return nil
			})
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

// ClearCache empties the cache, except for a download that a run is using.
// Other runs are safe: each holds its template in memory.
func ClearCache() error {
	dir, err := CacheDir()
	if err != nil {
		return err
	}
	everything := func(string) bool { return true }
	err = errors.Join(os.RemoveAll(filepath.Join(dir, templatesDir)), removeDownloads(filepath.Join(dir, downloadsDir), everything))
	if err != nil {
		return fmt.Errorf("cannot clear the cache: %w", err)
	}
	return nil
}
