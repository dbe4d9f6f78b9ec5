package db

import (
	"context"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	embeddedpostgres "github.com/fergusstrange/embedded-postgres/v2"
)

func TestDownloadWithTheWrongChecksumIsRefused(t *testing.T) {
	for _, name := range []string{"HOME", "XDG_CACHE_HOME", "LocalAppData"} {
		t.Setenv(name, t.TempDir())
	}
	t.Setenv(binariesVariable, "")
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(make([]byte, 2_000_000))
	}))
	defer mirror.Close()
	var progress string
	download := downloader{mirror.URL, func(text string) { progress = text }}
	_, err := finder{account{}, slices.Values([]string{t.TempDir()}), download}.find(t.Context())
	if err == nil || !strings.Contains(err.Error(), "SHA-256 mismatch\ninstall it with") || progress != "downloading PostgreSQL: 2 MB" {
		t.Errorf("got %v after %q", err, progress)
	}
}

func TestAcquiredDirectoryRunsAndIsReleased(t *testing.T) {
	account, err := serverAccount()
	if err != nil {
		t.Fatal(err)
	}
	installed, err := finder{account, installedDirs, embeddedpostgres.LocalProvider(t.TempDir())}.find(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv(binariesVariable, "")
	t.Setenv("HOME", "") // and without a cache
	t.Setenv("XDG_CACHE_HOME", "")
	released := false
	acquire := embeddedpostgres.ProviderFunc(func(context.Context, embeddedpostgres.BinaryRequest) (*embeddedpostgres.Installation, error) {
		return &embeddedpostgres.Installation{Dir: filepath.Dir(installed.dir), Release: func() error { released = true; return nil }}, nil
	})
	b, err := finder{account, slices.Values([]string{}), acquire}.find(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	s, err := startPrivate(t.Context(), Options{Progress: func(string) {}}, account, b)
	if err != nil {
		t.Fatal(err)
	}
	if err := s.Close(); err != nil || !released {
		t.Errorf("released %v, error %v", released, err)
	}
}
