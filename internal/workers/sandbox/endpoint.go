package sandbox

import (
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"strconv"
	"strings"
)

// endpoint is a host and port, or a Unix socket.
type endpoint struct {
	host string
	port uint16
	path string // absolute, or an abstract name after @
}

func (e endpoint) String() string {
	if e.path != "" {
		return e.path
	}
	return net.JoinHostPort(e.host, strconv.Itoa(int(e.port)))
}

func (e endpoint) anyHost() endpoint { return endpoint{port: e.port, path: e.path} }

// Vet finds a mistake in the values of --allow.
func Vet(allow []string) error {
	_, err := parse(allow)
	return err
}

func parse(allow []string) ([]endpoint, error) {
	var endpoints []endpoint
	for _, text := range allow {
		host, digits, _ := net.SplitHostPort(text)
		port, badPort := strconv.ParseUint(digits, 10, 16)
		switch {
		case text == All:
		case strings.HasPrefix(text, "@"):
			endpoints = append(endpoints, endpoint{path: text})
		case strings.Contains(text, "://"): // not quoted back, as it may hold a password
			return nil, errors.New("--allow takes no URL, only its host and port, as in --allow localhost:6379")
		case strings.Contains(text, "/"):
			path, err := filepath.Abs(text)
			if err != nil {
				return nil, err
			}
			endpoints = append(endpoints, endpoint{path: path})
		case host != "" && badPort == nil && port > 0:
			endpoints = append(endpoints, endpoint{host: host, port: uint16(port)})
		default:
			return nil, fmt.Errorf("--allow takes HOST:PORT, a socket's path or all, not %q\n"+
				"for example: --allow localhost:6379 --allow ./tmp/cache.sock", text)
		}
	}
	return endpoints, nil
}

// realPath follows the links in as much of an absolute path as exists.
func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	dir, name := filepath.Split(strings.TrimRight(path, "/"))
	if dir == "" {
		return path
	}
	return filepath.Join(realPath(dir), name)
}
