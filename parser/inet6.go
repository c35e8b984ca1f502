package parser

import (
	"encoding/binary"
	"net/netip"
	"strconv"
)

// appendInet6 follows MariaDB where it leaves RFC 5952: it shortens even a
// single zero group, and prints IPv4-compatible addresses with dots.
func appendInet6(dst []byte, address [16]byte) []byte {
	var groups [8]uint16
	gapStart, gapLength, run := -1, 0, 0
	for i := range groups {
		if groups[i] = binary.BigEndian.Uint16(address[2*i:]); groups[i] != 0 {
			run = 0
		} else if run++; run > gapLength {
			gapStart, gapLength = i+1-run, run
		}
	}
	endsInIPv4 := gapStart == 0 && (gapLength == 6 || gapLength == 5 && groups[5] == 0xffff)
	for i := 0; i < len(groups); i++ {
		switch {
		case i == gapStart:
			if i == 0 {
				dst = append(dst, ':')
			}
			dst = append(dst, ':')
			i += gapLength - 1
		case i == 6 && endsInIPv4:
			return netip.AddrFrom4([4]byte(address[12:])).AppendTo(dst)
		default:
			dst = strconv.AppendUint(dst, uint64(groups[i]), 16)
			if i < len(groups)-1 {
				dst = append(dst, ':')
			}
		}
	}
	return dst
}
