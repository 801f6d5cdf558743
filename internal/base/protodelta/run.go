package protodelta

import "google.golang.org/protobuf/encoding/protowire"

// A Run is a sequence of encoded fields with the same tag: one value, or all of a list or a map.
type Run struct {
	Number protowire.Number
	Type   protowire.Type
	Count  int
	Bytes  []byte
}

// NextRun returns the run at the start of a message, or the zero Run if the message is empty or starts with no valid field.
func NextRun(message []byte) Run {
	var run Run
	end := 0
	for end < len(message) {
		number, typ, tagLength := protowire.ConsumeTag(message[end:])
		if tagLength < 0 || run.Count > 0 && (number != run.Number || typ != run.Type) {
			break
		}
		length := protowire.ConsumeFieldValue(number, typ, message[end+tagLength:])
		if length < 0 {
			break
		}
		run.Number, run.Type, run.Count = number, typ, run.Count+1
		end += tagLength + length
	}
	run.Bytes = message[:end]
	return run
}

// NextContent returns the content of the first field in a run of strings or messages, and the fields after it.
func NextContent(run []byte) (content, rest []byte) {
	_, _, tagLength := protowire.ConsumeTag(run)
	content, length := protowire.ConsumeBytes(run[tagLength:])
	return content, run[tagLength+length:]
}

// Find returns the content of a message's first string or message with that number, or nil.
func Find(message []byte, number protowire.Number) []byte {
	for run := NextRun(message); run.Count > 0; run = NextRun(message) {
		if run.Number == number && run.Type == protowire.BytesType {
			content, _ := NextContent(run.Bytes)
			return content
		}
		message = message[len(run.Bytes):]
	}
	return nil
}
