// Package report turns numbers into text, CSV, JSON and self-contained HTML.
//
// A report is a [Document]: sections of blocks, such as [Figures] or a [Table].
// The same document is written in every format by [Write]. Text shows the blocks that
// suit a terminal, and HTML shows them all. Users' text is safe in any field.
package report

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/jobtrace/jobtrace/internal/report/canvas"
)

// Document is a report on one trace, or on one comparison.
type Document struct {
	Title    string   // The first line of the text.
	Notes    []string // What the reader must know before any number.
	Sections []Section
	// Data is the typed metrics, which encoding/json writes for the JSON format.
	Data any
	// Sheet, if set, is the CSV. Otherwise that lists every value: section,table,row,column,value.
	Sheet *Table
	// Script is the lines of the slurm format, which only a comparison has.
	Script []string
}

// Add appends a section, unless none of its blocks has anything to show.
func (d *Document) Add(title string, blocks ...Block) {
	section := Section{Title: title}
	for _, block := range blocks {
		if block != nil && !block.IsEmpty() {
			section.Blocks = append(section.Blocks, block)
		}
	}
	if len(section.Blocks) > 0 {
		d.Sections = append(d.Sections, section)
	}
}

// Section is some blocks under a title, which may be empty.
type Section struct {
	Title  string
	Blocks []Block
}

// Block is a part of a section, such as [Figures] or a [Table].
type Block interface {
	IsEmpty() bool
	WriteText(*canvas.Terminal)
	WriteHTML(*canvas.Page)
	// Tabulate returns the block's numbers, for CSV.
	Tabulate() Table
}

// Format is a way to write documents.
type Format string

// The formats.
const (
	FormatText  Format = "text"
	FormatJSON  Format = "json" // One line a document.
	FormatCSV   Format = "csv"
	FormatHTML  Format = "html"  // One page for all documents.
	FormatSlurm Format = "slurm" // The lines of slurm.conf and the commands that would apply each run.
)

// Write writes the documents one after another.
func Write(out io.Writer, format Format, documents ...*Document) error {
	switch format {
	case FormatText:
		return writeText(out, documents)
	case FormatCSV:
		return writeCSV(out, documents)
	case FormatHTML:
		return writeHTML(out, documents)
	case FormatSlurm:
		return writeScripts(out, documents)
	case FormatJSON:
		return writeJSON(out, documents)
	}
	return fmt.Errorf("%q is not text, json, csv, html or slurm", format)
}

func writeScripts(out io.Writer, documents []*Document) error {
	var t canvas.Terminal
	for _, document := range documents {
		for _, line := range document.Script {
			t.Line(line)
		}
	}
	_, err := t.WriteTo(out)
	return err
}

func writeJSON(out io.Writer, documents []*Document) error {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	for _, document := range documents {
		if err := encoder.Encode(document.Data); err != nil {
			return err
		}
	}
	return nil
}
