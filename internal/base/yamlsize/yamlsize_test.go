package yamlsize

import (
	"fmt"
	"testing"
)

func TestAliased(t *testing.T) {
	doubling := "a0: &a0 x\n"
	for i := range 100 {
		doubling += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for document, want := range map[string]int64{
		"a: b":                            0,
		"run: 'a &b; ls *c'":              0,
		"{a: &a 123456789, b: *a, c: *a}": 20,
		"[&a 123, &b [*a, *a], {<<: *b}]": 8 + 9,
		"&a [*a]":                         0,
		"\xff\xfe[\x00&\x00a\x00 \x00x\x00,\x00*\x00a\x00]\x00": 2,
		doubling: ceiling,
	} {
		if got, err := Aliased([]byte(document)); got != want || err != nil {
			t.Errorf("%.40q: got %d and %v, want %d", document, got, err, want)
		}
	}
}
