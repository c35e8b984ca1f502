package config

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// A Size is a number of bytes. As text it takes units: 900KiB, 64Mi, 1.5GB.
type Size int64

// String returns the size exactly, in the largest unit that divides it.
func (s Size) String() string {
	units := []string{"B", "KiB", "MiB", "GiB", "TiB"}
	for s != 0 && s%1024 == 0 && len(units) > 1 {
		s, units = s/1024, units[1:]
	}
	return strconv.FormatInt(int64(s), 10) + units[0]
}

// UnmarshalText reads a size.
func (s *Size) UnmarshalText(text []byte) error {
	n, err := humanize.ParseBytes(string(text))
	// A comma means decimals to some and thousands to others.
	if err != nil || n > math.MaxInt64 || strings.Contains(string(text), ",") {
		return errors.New("want a size such as 900KiB or 1.5GiB")
	}
	*s = Size(n)
	return nil
}
