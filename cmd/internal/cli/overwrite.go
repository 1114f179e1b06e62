package cli

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/jobtrace/jobtrace/lib/trace"
)

// namedPath is a file or folder that the command line names.
type namedPath struct {
	path       string
	positional bool
}

// pathPlaceholder tells the flags that take a path.
var pathPlaceholder = regexp.MustCompile(`FILE|DIR|PATH|CSV|TRACE`)

func namedPaths(parsed *kong.Context) []namedPath {
	var named []namedPath
	add := func(value *kong.Value) {
		paths, isList := value.Target.Interface().([]string)
		if path, isText := value.Target.Interface().(string); isText && !isList {
			paths = []string{path}
		}
		for _, path := range paths {
			named = append(named, namedPath{path, value.Flag == nil})
		}
	}
	for _, flag := range parsed.Flags() {
		if pathPlaceholder.MatchString(flag.PlaceHolder) {
			add(flag.Value)
			continue
		}
		text, _ := flag.Target.Interface().(string)
		if command, isPlugin := strings.CutPrefix(text, "exec:"); isPlugin {
			for word := range strings.FieldsSeq(command) {
				named = append(named, namedPath{path: word})
			}
		}
	}
	for _, step := range parsed.Path {
		if step.Positional != nil {
			add(step.Positional)
		}
	}
	return named
}

// checkOverwrite refuses an output that would replace one of the command's inputs, which could not
// be made again from it. A trace may replace the trace that it continues, which no flag names.
func (e *Env) checkOverwrite(path string, old fs.FileInfo, writesTrace bool) error {
	if old.Size() == 0 {
		return nil
	}
	continues := writesTrace && isTrace(path)
	refusal := Usagef("%s is also an input, and the output would replace it; choose another name", path)
	if stdin, err := os.Stdin.Stat(); err == nil && os.SameFile(stdin, old) && !continues {
		return refusal
	}
	folder, _ := os.Stat(filepath.Dir(path))
	ownFlagSeen := false
	for _, named := range e.named {
		if named.path == path && !named.positional && !ownFlagSeen {
			ownFlagSeen = true
			continue
		}
		info, err := os.Stat(named.path)
		if err != nil || continues && (named.positional || info.IsDir()) {
			continue
		}
		if os.SameFile(info, old) || writesTrace && os.SameFile(info, folder) {
			return refusal
		}
	}
	return nil
}

// isTrace reports whether a file opens as a trace does: with a header, a job or a part of a machine.
func isTrace(path string) bool {
	file, name, err := OpenFile(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }() // It was only read.
	reader := trace.NewReader(file, name)
	reader.Partial = true
	_, err = reader.Next()
	if err != nil {
		return false
	}
	record, err := reader.Next() // The reader makes up a header where there is none.
	_, isUnknown := record.(*trace.Unknown)
	return err == nil && !isUnknown
}
