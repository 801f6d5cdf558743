package podspec

import (
	"regexp"
	"strings"
	"sync"
)

const (
	maxRepositoryLength = 255
	imageIDLength       = 64
	hexDigits           = "0123456789abcdef"
)

var registryPattern = sync.OnceValue(func() *regexp.Regexp {
	const label = `[[:alnum:]]([-[:alnum:]]*[[:alnum:]])?`
	return regexp.MustCompile(`^(` + label + `(\.` + label + `)*|\[[[:xdigit:]:]+\])(:\d+)?$`)
})

// isRepository reports whether an image's name, without tag or digest, follows the OCI grammar.
func isRepository(name string) bool {
	if len(name) == imageIDLength && strings.Trim(name, hexDigits) == "" {
		return false
	}
	limit := maxRepositoryLength
	switch host, path, found := strings.Cut(name, "/"); {
	case !found:
		limit -= len("library/") // Such a name is short for library/NAME.
	case !isPathComponent(host) && registryPattern().MatchString(host):
		name = path
	}
	for component := range strings.SplitSeq(name, "/") {
		if !isPathComponent(component) {
			return false
		}
	}
	return len(name) <= limit
}

// isPathComponent accepts lower-case words joined by ".", "_", "__" or any number of "-".
func isPathComponent(s string) bool {
	wordEnd := 0
	for i := range len(s) {
		if c := s[i]; (c < 'a' || c > 'z') && (c < '0' || c > '9') {
			continue
		}
		if joint := s[wordEnd:i]; joint != "" {
			if wordEnd == 0 || joint != "." && joint != "_" && joint != "__" && strings.Trim(joint, "-") != "" {
				return false
			}
		}
		wordEnd = i + 1
	}
	return s != "" && wordEnd == len(s)
}

func isDigest(digest string) bool {
	algorithm, sum, _ := strings.Cut(digest, ":")
	length, known := map[string]int{"sha256": 64, "sha384": 96, "sha512": 128}[algorithm]
	return known && len(sum) == length && strings.Trim(sum, hexDigits) == ""
}
