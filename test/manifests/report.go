package main

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// tally counts trials. Known differences count as differences.
type tally struct {
	tried, valid int
	outcomes     map[outcome]int
}

func count[K comparable](tallies map[K]*tally, key K, r result) {
	if tallies[key] == nil {
		tallies[key] = &tally{outcomes: map[outcome]int{}}
	}
	t := tallies[key]
	t.tried++
	t.outcomes[r.outcome]++
	if r.valid {
		t.valid++
	}
}

func share(part, whole int) string {
	if whole == 0 {
		return "-"
	}
	return fmt.Sprintf("%.1f%%", float64(1000*part/whole)/10)
}

func (t *tally) agreement() string {
	refusedByBoth := t.tried - t.valid - t.outcomes[tooLenient]
	return fmt.Sprintf("%d | %s | %s | %s | %d", t.tried, share(t.valid, t.tried), share(t.outcomes[same]+t.outcomes[otherRefusal], t.tried),
		share(refusedByBoth-t.outcomes[otherRefusal], refusedByBoth), t.outcomes[tooLenient])
}

// report prints the differences and the agreement, and returns how many differences are not known ones.
func report(title string, results []result) (unexplained int) {
	const all = "**All**"
	kinds, known, groups := map[string]*tally{}, map[string]*tally{}, map[string][]result{}
	for _, r := range results {
		count(kinds, r.seed.kind.name, r)
		count(kinds, all, r)
		if r.known != "" {
			count(known, r.known, r)
		} else if r.outcome != same {
			groups[r.signature()] = append(groups[r.signature()], r)
			unexplained++
		}
	}
	for _, signature := range slices.Sorted(maps.Keys(groups)) {
		printExample(groups[signature])
	}
	fmt.Printf("\n| %s | tried | valid | same verdict and object | same error fields | only Kinship accepts |\n", title)
	fmt.Printf("|%s\n", strings.Repeat(" --- |", 6))
	for _, name := range slices.Sorted(maps.Keys(kinds)) {
		fmt.Printf("| %s | %s |\n", name, kinds[name].agreement())
	}
	fmt.Printf("\n| known difference | %s | only Kinship accepts |\n| --- | --- | --- |\n", title)
	for _, name := range slices.Sorted(maps.Keys(known)) {
		fmt.Printf("| %s | %d | %d |\n", name, known[name].tried, known[name].outcomes[tooLenient])
	}
	fmt.Printf("\nSeed %d, %d %s: %d differences that are not known ones.\n\n", *randomSeed, len(results), title, unexplained)
	return unexplained
}

var incidental = regexp.MustCompile(`\[[^\]]*\]|(spec\.jobTemplate\.)?(spec\.)?template\.`)

// signature is the same for differences that are likely to have one cause.
func (r result) signature() string {
	key := r.keys[0]
	if key == "code" {
		key += " " + r.seed.kind.name
	}
	return string(r.outcome) + " " + incidental.ReplaceAllString(key, "")
}

func printExample(alike []result) {
	r := slices.MinFunc(alike, func(a, b result) int {
		return cmp.Compare(len(strings.Join(a.mutations, "")), len(strings.Join(b.mutations, "")))
	})
	kinds := map[string]bool{}
	for _, other := range alike {
		kinds[other.seed.kind.name] = true
	}
	fmt.Printf("%s, %d times in %v: #%d %s %s\n", r.outcome, len(alike), slices.Sorted(maps.Keys(kinds)), r.number, r.seed, r.part)
	for _, mutation := range r.mutations {
		fmt.Printf("  > %s\n", abridge(mutation))
	}
	for _, detail := range r.details[:min(len(r.details), 4)] {
		fmt.Printf("    %s\n", abridge(detail))
	}
}

func abridge(line string) string {
	const limit = 400
	if line = strings.ReplaceAll(line, "\n", `\n`); len(line) > limit && *only == "" {
		return strings.ToValidUTF8(line[:limit/2]+" … "+line[len(line)-limit/2:], "")
	}
	return line
}
