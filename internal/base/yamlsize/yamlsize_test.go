package yamlsize

import (
	"fmt"
	"testing"

	"go.yaml.in/yaml/v3"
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

func TestMeterFindsTheAliasesToReport(t *testing.T) {
	var root yaml.Node
	if err := yaml.Unmarshal([]byte("a: &a 1234\nb: *a\nc: *a\nd: *a\ne: &e [*e]\n"), &root); err != nil {
		t.Fatal(err)
	}
	meter := Meter{NodeBytes: 6, Limit: 10}
	meter.Add(&root)
	if got := meter.Aliased(); got != 30 {
		t.Errorf("the aliases add %d bytes, want 30", got)
	}
	if meter.OverLimit == nil || meter.OverLimit.Line != 3 {
		t.Errorf("the alias over the limit is %+v, want the one on line 3", meter.OverLimit)
	}
	if meter.Recursive == nil || meter.Recursive.Line != 5 {
		t.Errorf("the recursive alias is %+v, want the one on line 5", meter.Recursive)
	}
}
