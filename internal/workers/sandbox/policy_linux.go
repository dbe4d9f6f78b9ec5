package sandbox

import (
	"context"
	"encoding/binary"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// systemSockets serve the C library: host names, users, Kerberos and the log.
// Each is a socket or a directory of them.
var systemSockets = []string{
	"/var/run/nscd", "/run/nscd", "/run/systemd/resolve", "/run/systemd/userdb", "/run/systemd/machine", "/run/avahi-daemon",
	"/var/lib/sss/pipes", "/run/nslcd", "/run/samba/winbindd", "/run/dbus/system_bus_socket",
	"/run/.heim_org.h5l.kcm-socket", "/var/lib/gssproxy", "/dev/log", "/run/systemd/journal",
}

// policy decides where a process may connect. Only the listener's goroutine uses it.
type policy struct {
	*Sandbox
	own      map[uint64]bool         // the inodes of the sockets that the sandbox has bound
	resolved map[netip.AddrPort]bool // name servers, and what the allowed hosts have resolved to
}

func newPolicy(s *Sandbox) policy {
	p := policy{s, map[uint64]bool{}, map[netip.AddrPort]bool{}}
	conf, _ := os.ReadFile("/etc/resolv.conf")
	for line := range strings.Lines(string(conf)) {
		if words := strings.Fields(line); len(words) > 1 && words[0] == "nameserver" {
			if server, err := netip.ParseAddr(words[1]); err == nil {
				p.resolved[netip.AddrPortFrom(plain(server), 53)] = true // a long answer comes over TCP
			}
		}
	}
	return p
}

// plain gives one spelling to the addresses that lead to one place.
func plain(ip netip.Addr) netip.Addr { return ip.Unmap().WithZone("") }

// decode reads a struct sockaddr. It reports false for a family that reaches
// no server, such as netlink, and for an address that the kernel will reject.
func decode(address []byte, thread uint32) (endpoint, bool) {
	if len(address) < 3 {
		return endpoint{}, false
	}
	var ip netip.Addr
	switch family := binary.NativeEndian.Uint16(address); {
	case family == unix.AF_INET && len(address) >= 8:
		ip = netip.AddrFrom4([4]byte(address[4:]))
	case family == unix.AF_INET6 && len(address) >= 24:
		ip = netip.AddrFrom16([16]byte(address[8:]))
	case family == unix.AF_UNIX && address[2] == 0:
		return endpoint{path: "@" + strings.ReplaceAll(string(address[3:]), "\x00", "@")}, true // as /proc spells it
	case family == unix.AF_UNIX:
		path := unix.ByteSliceToString(address[2:])
		if !filepath.IsAbs(path) {
			path = fmt.Sprintf("/proc/%d/cwd/%s", thread, path)
		}
		return endpoint{path: realPath(strings.Replace(path, "/proc/self/", fmt.Sprintf("/proc/%d/", thread), 1))}, true
	default:
		return endpoint{}, false
	}
	return endpoint{host: plain(ip).String(), port: binary.BigEndian.Uint16(address[2:])}, true
}

func (p policy) bind(to endpoint, inode uint64) {
	if _, err := os.Lstat(to.path); err == nil {
		return // the bind will fail, and the socket that is there may be anyone's
	}
	p.own[inode] = true
	p.mu.Lock()
	defer p.mu.Unlock()
	p.bound[to.anyHost()] = true
}

// connect returns the error that the process gets, or 0 to let it connect.
func (p policy) connect(to endpoint) unix.Errno {
	judge := p.judgeTCP
	if to.path != "" {
		judge = p.judgeUnix
	}
	switch holder := judge(to); {
	case holder == welcome:
		return 0
	case holder == stranger, to.port == 5432, strings.HasSuffix(to.path, ".s.PGSQL.5432"):
		p.refuse(&Refusal{to.String()})
		return unix.ECONNREFUSED
	}
	// The process may be waiting for a server of its own to start. Letting the
	// call fail by itself would not do: a stranger could begin to listen first.
	p.mu.Lock()
	defer p.mu.Unlock()
	// A client tries ::1 as well when it is told that racedemo is on localhost.
	if !slices.Contains(p.unanswered, to) && !slices.Contains(permittedPorts(), to.port) {
		p.unanswered = append(p.unanswered, to)
	}
	if _, err := os.Lstat(to.path); err != nil && filepath.IsAbs(to.path) {
		return unix.ENOENT
	}
	return unix.ECONNREFUSED
}

// holder is who would answer at an address.
type holder int

const (
	nobody   holder = iota
	welcome         // racedemo, the sandbox, the system, or what the user allows
	stranger        // anyone else
)

// holderOf judges an address by the sockets that listen on it.
func (p policy) holderOf(inodes []uint64) holder {
	switch {
	case len(inodes) == 0:
		return nobody
	case slices.ContainsFunc(inodes, func(inode uint64) bool { return !p.own[inode] }):
		return stranger
	}
	return welcome
}

func (p policy) judgeUnix(to endpoint) holder {
	if slices.ContainsFunc(p.allowed, func(a endpoint) bool {
		return a.path == to.path || filepath.IsAbs(a.path) && realPath(a.path) == to.path
	}) {
		return welcome
	}
	if !filepath.IsAbs(to.path) {
		return p.holderOf(abstractListeners(to.path))
	}
	p.mu.Lock()
	bound := p.bound[to]
	p.mu.Unlock()
	if bound || slices.ContainsFunc(systemSockets, func(path string) bool { return strings.HasPrefix(to.path+"/", realPath(path)+"/") }) {
		return welcome
	}
	if _, err := os.Lstat(to.path); err != nil {
		return nobody
	}
	return stranger
}

var loopback = netip.MustParseAddr("127.0.0.1")

// destination is where the kernel sends a connection to ip.
func destination(ip netip.Addr) netip.Addr {
	switch ip = plain(ip); {
	case !ip.IsUnspecified():
		return ip
	case ip.Is4():
		return loopback
	}
	return netip.IPv6Loopback()
}

func (p policy) judgeTCP(to endpoint) holder {
	address := netip.AddrPortFrom(destination(netip.MustParseAddr(to.host)), to.port)
	if slices.Contains(permittedPorts(), to.port) && address.Addr() == loopback || p.allows(address) {
		return welcome
	}
	if !isLocal(address.Addr()) {
		return stranger
	}
	return p.holderOf(tcpListeners(address))
}

// allows looks the allowed hosts up again for an address that it has not seen, since a name's addresses change.
func (p policy) allows(address netip.AddrPort) bool {
	for _, a := range p.allowed {
		if a.port != address.Port() || a.path != "" || p.resolved[address] {
			continue
		}
		ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
		ips, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", a.host) // a host that is not found allows nothing
		cancel()
		// Clients try both families for localhost, whichever the user or /etc/hosts names.
		if slices.ContainsFunc(ips, func(ip netip.Addr) bool {
			return destination(ip) == loopback || destination(ip) == netip.IPv6Loopback()
		}) {
			ips = append(ips, loopback, netip.IPv6Loopback())
		}
		for _, ip := range ips {
			p.resolved[netip.AddrPortFrom(destination(ip), a.port)] = true
		}
	}
	return p.resolved[address]
}

func isLocal(ip netip.Addr) bool {
	if ip.IsLoopback() {
		return true
	}
	addresses, _ := net.InterfaceAddrs()
	return slices.ContainsFunc(addresses, func(address net.Addr) bool {
		network, ok := address.(*net.IPNet)
		return ok && network.IP.Equal(ip.AsSlice())
	})
}
