package charset

import "strings"

// collationRanges has the first and last id of each run of collations of a
// character set. MySQL and MariaDB never give one id to different sets.
var collationRanges = map[string][][2]int{
	"armscii8": {{32, 32}, {64, 64}},
	"ascii":    {{11, 11}, {65, 65}},
	"big5":     {{1, 1}, {84, 84}},
	"binary":   {{63, 63}},
	"cp1250":   {{26, 26}, {34, 34}, {44, 44}, {66, 66}, {99, 99}},
	"cp1251":   {{14, 14}, {23, 23}, {50, 52}},
	"cp1256":   {{57, 57}, {67, 67}},
	"cp1257":   {{29, 29}, {58, 59}},
	"cp850":    {{4, 4}, {80, 80}},
	"cp852":    {{40, 40}, {81, 81}},
	"cp866":    {{36, 36}, {68, 68}},
	"cp932":    {{95, 96}},
	"dec8":     {{3, 3}, {69, 69}},
	"eucjpms":  {{97, 98}},
	"euckr":    {{19, 19}, {85, 85}},
	"gb18030":  {{248, 250}},
	"gb2312":   {{24, 24}, {86, 86}},
	"gbk":      {{28, 28}, {87, 87}},
	"geostd8":  {{92, 93}},
	"greek":    {{25, 25}, {70, 70}},
	"hebrew":   {{16, 16}, {71, 71}},
	"hp8":      {{6, 6}, {72, 72}},
	"keybcs2":  {{37, 37}, {73, 73}},
	"koi8r":    {{7, 7}, {74, 74}},
	"koi8u":    {{22, 22}, {75, 75}},
	"latin1":   {{5, 5}, {8, 8}, {15, 15}, {31, 31}, {47, 49}, {94, 94}},
	"latin2":   {{2, 2}, {9, 9}, {21, 21}, {27, 27}, {77, 77}},
	"latin5":   {{30, 30}, {78, 78}},
	"latin7":   {{20, 20}, {41, 42}, {79, 79}},
	"macce":    {{38, 38}, {43, 43}},
	"macroman": {{39, 39}, {53, 53}},
	"sjis":     {{13, 13}, {88, 88}},
	"swe7":     {{10, 10}, {82, 82}},
	"tis620":   {{18, 18}, {89, 89}},
	"ucs2":     {{35, 35}, {90, 90}, {128, 159}, {640, 671}, {2560, 2815}},
	"ujis":     {{12, 12}, {91, 91}},
	"utf16":    {{54, 55}, {101, 124}, {672, 703}, {2816, 3071}},
	"utf16le":  {{56, 56}, {62, 62}},
	"utf32":    {{60, 61}, {160, 183}, {736, 767}, {3072, 3327}},
	"utf8mb3":  {{33, 33}, {76, 76}, {83, 83}, {192, 223}, {576, 607}, {2048, 2303}},
	"utf8mb4":  {{45, 46}, {224, 247}, {255, 323}, {608, 639}, {2304, 2559}},
}

var byCollation = func() (charsets [3328]*Charset) {
	for name, ranges := range collationRanges {
		for _, run := range ranges {
			for id := run[0]; id <= run[1]; id++ {
				charsets[id] = byName[name]
			}
		}
	}
	return charsets
}()

// ByCollation returns the character set of a collation's id, or nil.
func ByCollation(id uint32) *Charset {
	const noPad = 1024 // MariaDB adds it to an id for the collation's NO PAD twin
	if id >= noPad && id < 2*noPad {
		id -= noPad
	}
	if id >= uint32(len(byCollation)) {
		return nil
	}
	return byCollation[id]
}

// ByCollationName returns the character set of a collation such as "latin1_bin", or nil.
func ByCollationName(collation string) *Charset {
	name, _, _ := strings.Cut(collation, "_")
	return ByName(name)
}
