package term

import (
	"slices"
	"strings"
)

const (
	// widestColumn keeps one long cell from pushing every other row to the right.
	widestColumn = 72
	// widestParagraph keeps prose readable on a very wide terminal.
	widestParagraph = 110
)

func spaces(n int) Text { return Text{{text: strings.Repeat(" ", max(n, 0))}} }

// Table prints rows with their cells aligned, each after indent spaces. A column that is empty in
// every row takes no room, and the last cell of a row does not widen its column.
func (p *Printer) Table(indent int, rows [][]Text) {
	var widths []int
	for _, row := range rows {
		row = trimRow(row)
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			if i < len(row)-1 {
				widths[i] = max(widths[i], min(cell.Width(), widestColumn))
			}
		}
	}
	for _, row := range rows {
		var line Text
		padding := indent
		for i, cell := range trimRow(row) {
			if !cell.empty() {
				line = append(append(line, spaces(padding)...), cell...)
				padding = max(widths[i]-cell.Width(), 0) + 2
			} else if widths[i] > 0 {
				padding += widths[i] + 2
			}
		}
		p.Line(line)
	}
}

func trimRow(row []Text) []Text {
	for len(row) > 0 && row[len(row)-1].empty() {
		row = row[:len(row)-1]
	}
	return row
}

// Paragraph prints text after a prefix, lead, such as an indent or a label. On a terminal the text wraps at spaces, with a
// hanging indent; in a pipe it stays on one line. Use Line for commands that users will paste.
func (p *Printer) Paragraph(lead Text, parts ...Text) {
	line, indent := slices.Clone(lead), lead.Width()
	used, limit := indent, min(p.width, widestParagraph)
	for _, s := range slices.Concat(parts...) {
		for word := range strings.SplitAfterSeq(s.text, " ") {
			piece := Text{{s.style, word}}
			overflows := limit > 0 && used > indent && used+piece.Width() > limit
			if overflows && strings.HasSuffix(line[len(line)-1].text, " ") {
				line[len(line)-1].text = strings.TrimRight(line[len(line)-1].text, " ")
				p.Line(line)
				line, used = spaces(indent), indent
			}
			if last := len(line) - 1; last >= 0 && line[last].style == s.style {
				line[last].text += word
			} else if word != "" {
				line = append(line, piece...)
			}
			used += piece.Width()
		}
	}
	p.Line(line)
}
