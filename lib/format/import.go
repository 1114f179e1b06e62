package format

import (
	"bufio"
	"cmp"
	"slices"
	"time"

	"github.com/jobtrace/jobtrace/internal/trace/merge"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/format/foreign"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Importer turns files into traces. The zero value is ready to use.
type Importer struct {
	foreign.Options
	Remarks *remark.Log
	// Adjust, if set, may change a trace's header and machine before they are written.
	Adjust func(*trace.Header, *cluster.Machine)

	userNames map[string]string // By uid.
}

// Import writes the files as one sorted trace with unique ids. A file can be imported once.
func (im *Importer) Import(out trace.Sink, files ...*File) error {
	defer func() {
		for _, file := range files {
			file.close()
		}
	}()
	wanted, err := im.TakeUsers(files)
	if err != nil {
		return err
	}
	return im.write(out, wanted)
}

func (im *Importer) write(out trace.Sink, files []*File) error {
	merger := merge.Merger{Remarks: im.Remarks, Adjust: im.Adjust, NamesOveruse: true}
	defer merger.Close()
	for _, group := range groups(files) {
		if err := im.read(group, &merger); err != nil {
			return err
		}
	}
	return merger.Finish(out)
}

// groups puts together the files that their format reads together. Any other is a group of one.
func groups(files []*File) [][]*File {
	var all [][]*File
	for _, file := range files {
		i := -1
		if file.Format.ReadAll != nil {
			i = slices.IndexFunc(all, func(group []*File) bool { return group[0].Format.Name == file.Format.Name })
		}
		if i < 0 {
			i = len(all)
			all = append(all, nil)
		}
		all[i] = append(all[i], file)
	}
	return all
}

// read writes a group's records, with a header somewhere among them, and then an end.
func (im *Importer) read(group []*File, out trace.Sink) (err error) {
	inputs := make([]*foreign.Input, len(group))
	for i, file := range group {
		if inputs[i], err = im.open(file); err != nil {
			return err
		}
		defer file.close()
	}
	if len(im.userNames) > 0 {
		out = im.nameUsers(out)
	}
	format := group[0].Format
	if err := out.Write(&trace.Header{Source: format.Name}); err != nil {
		return err
	}
	watched := contentWatch{out: out}
	if format.ReadAll != nil {
		err = format.ReadAll(inputs, &watched)
	} else {
		err = format.Read(inputs[0], &watched)
	}
	if err != nil {
		return err
	}
	if !watched.hasContent {
		im.Remarks.Sayf("%s: holds no jobs", group[0].Name)
	}
	return out.Write(&trace.End{})
}

// contentWatch notes whether a file gives more than what its header says.
type contentWatch struct {
	out        trace.Sink
	hasContent bool
}

func (w *contentWatch) Write(record trace.Record) error {
	switch record.(type) {
	case *trace.Header, *cluster.Pool:
	default:
		w.hasContent = true
	}
	return w.out.Write(record)
}

func (im *Importer) open(file *File) (*foreign.Input, error) {
	in := &foreign.Input{Name: file.Name, Remarks: im.Remarks, Options: im.Options}
	in.Zone = cmp.Or(in.Zone, time.Local)
	if file.Format.Rotated {
		in.Reader, in.Rewind = bufio.NewReaderSize(onDemand{file}, 0), file.rewind // Its reader buffers for itself.
		return in, nil
	}
	err := file.begin()
	in.Reader = file.content
	return in, err
}
