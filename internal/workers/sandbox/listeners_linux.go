package sandbox

import (
	"bufio"
	"encoding/hex"
	"iter"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
)

// table yields the rows of a file in /proc/net, without its heading.
func table(name string) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		file, err := os.Open("/proc/net/" + name)
		if err != nil {
			return // as tcp6 on a system without IPv6
		}
		defer file.Close()
		lines := bufio.NewScanner(file)
		for lines.Scan(); lines.Scan() && yield(strings.Fields(lines.Text())); {
		}
	}
}

// tcpListeners returns the inodes of the sockets that could accept a connection to a local address.
func tcpListeners(to netip.AddrPort) []uint64 {
	const addressAt, stateAt, inodeAt, listening = 1, 3, 9, "0A"
	var exact, wildcard, dualStack []uint64
	for _, name := range []string{"tcp", "tcp6"} {
		for row := range table(name) {
			if len(row) <= inodeAt || row[stateAt] != listening {
				break // listeners come first
			}
			inode, _ := strconv.ParseUint(row[inodeAt], 10, 64)
			switch at := procAddress(row[addressAt]); {
			case at == to:
				exact = append(exact, inode)
			case at.Port() != to.Port() || !at.Addr().IsUnspecified():
			case at.Addr().Is4() == to.Addr().Is4():
				wildcard = append(wildcard, inode)
			case to.Addr().Is4():
				dualStack = append(dualStack, inode)
			}
		}
	}
	for _, inodes := range [][]uint64{exact, wildcard} { // the kernel prefers the closest match
		if len(inodes) > 0 {
			return inodes
		}
	}
	return dualStack
}

// procAddress reads "0100007F:1538", in which each four bytes of the host are reversed.
func procAddress(text string) netip.AddrPort {
	host, digits, _ := strings.Cut(text, ":")
	bytes, _ := hex.DecodeString(host)
	for word := range slices.Chunk(bytes, 4) {
		slices.Reverse(word)
	}
	ip, _ := netip.AddrFromSlice(bytes)
	port, _ := strconv.ParseUint(digits, 16, 16)
	return netip.AddrPortFrom(plain(ip), uint16(port))
}

// abstractListeners returns the inodes of the sockets that are bound to an abstract name.
func abstractListeners(name string) []uint64 {
	const flagsAt, typeAt, inodeAt, pathAt, listening, datagram = 3, 4, 6, 7, "00010000", "0002"
	var inodes []uint64
	for row := range table("unix") {
		if len(row) > pathAt && strings.Join(row[pathAt:], " ") == name && (row[flagsAt] == listening || row[typeAt] == datagram) {
			inode, _ := strconv.ParseUint(row[inodeAt], 10, 64)
			inodes = append(inodes, inode)
		}
	}
	return inodes
}
