package yamljson

import "bytes"

// kind is what a plain scalar is in YAML 1.1, as the library reads it. The first three are spelled as in JSON.
type kind string

const (
	nullKind    kind = "null"
	trueKind    kind = "true"
	falseKind   kind = "false"
	stringKind  kind = "string"
	integerKind kind = "integer"
	// unsureKind may be a number that JSON spells differently.
	unsureKind kind = "unsure"
)

// kindOf takes a plain scalar that is not empty.
func kindOf(plain []byte) kind {
	switch string(plain) {
	case "~", "null", "Null", "NULL":
		return nullKind
	case "true", "True", "TRUE", "yes", "Yes", "YES", "y", "Y", "on", "On", "ON":
		return trueKind
	case "false", "False", "FALSE", "no", "No", "NO", "n", "N", "off", "Off", "OFF":
		return falseKind
	}
	switch first := plain[0]; {
	case !isDigit(first) && first != '-' && first != '+' && first != '.':
		return stringKind
	case isInteger(plain):
		return integerKind
	case mayBeNumber(plain):
		return unsureKind
	}
	return stringKind
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

// isInteger reports whether a scalar is an int64 as JSON spells it.
func isInteger(plain []byte) bool {
	const mostDigits = 18
	digits := bytes.TrimPrefix(plain, []byte("-"))
	for _, b := range digits {
		if !isDigit(b) {
			return false
		}
	}
	return string(plain) == "0" || len(digits) > 0 && len(digits) <= mostDigits && digits[0] != '0'
}

// mayBeNumber is true of every number, in any base. It is false of quantities, IP addresses, flags and UIDs.
func mayBeNumber(plain []byte) bool {
	if word := bytes.TrimLeft(plain, "+-"); bytes.EqualFold(word, []byte(".inf")) || bytes.EqualFold(word, []byte(".nan")) {
		return true
	}
	const digits = "0123456789"
	alphabet := digits + "_+-.eE"
	if bytes.HasPrefix(bytes.TrimLeft(plain, "_+-"), []byte("0")) { // It may name a base.
		alphabet = digits + "_+-.oOxXabcdefABCDEF"
	}
	return len(bytes.TrimLeft(plain, alphabet)) == 0 && bytes.ContainsAny(plain, digits) &&
		bytes.Count(plain, []byte(".")) <= 1 && bytes.Count(plain, []byte("-")) <= 2
}
