package term

import "strconv"

// Count formats a number with a regular noun, as in "1 object" and "2 objects".
func Count(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return strconv.Itoa(count) + " " + noun
}
