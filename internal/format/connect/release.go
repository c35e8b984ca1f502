package connect

import "fmt"

// A Release is a minor version of Debezium, such as 205 for 2.5.
type Release int

// ParseRelease reads the start of a text such as 2.5.4.Final. It returns zero for any other.
func ParseRelease(text string) Release {
	var major, minor Release
	if _, err := fmt.Sscanf(text, "%d.%d", &major, &minor); err != nil {
		return 0
	}
	return 100*major + minor
}

func (r Release) String() string { return fmt.Sprintf("%d.%d", r/100, r%100) }
