package term

import "strconv"

// Count writes a number and a noun that takes an s, as in "1 object" and "2 objects".
func Count(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return strconv.Itoa(count) + " " + noun
}
