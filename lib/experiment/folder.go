package experiment

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/jobtrace/jobtrace/lib/remark"
)

// The files of an experiment's folder, beside the results.
const (
	stateFolder = ".sweep" // It holds the next four, and each run's report.
	planFile    = "plan.json"
	lockFile    = "lock"
	arrayFile   = "array" // The name of a job array that may still be running.
	// scratchFolder lasts while the experiment runs. It holds the rest, logs and unfinished files.
	scratchFolder = "scratch"
	inputFile     = "input"
	groupsFile    = "groups.json"
	scriptFile    = "task.sh"
)

var resultName = regexp.MustCompile(`^run-\d+\.jsonl$`)

// folder is where an experiment and its workers meet.
type folder struct {
	path   string // Absolute.
	digits int    // Of a run's number, so that the results sort by name.
}

func folderAt(path string, runs int) (folder, error) {
	path, err := filepath.Abs(path)
	return folder{path, len(strconv.Itoa(runs))}, err
}

func (f folder) state(name string) string   { return filepath.Join(f.path, stateFolder, name) }
func (f folder) scratch(name string) string { return filepath.Join(f.state(scratchFolder), name) }
func (f folder) report(number int) string   { return f.state(fmt.Sprint(number, ".json")) }
func (f folder) log(number int) string      { return f.scratch(fmt.Sprint(number, ".log")) }

func (f folder) result(number int) string {
	return filepath.Join(f.path, fmt.Sprintf("run-%0*d.jsonl", f.digits, number))
}

// claim makes the folder this plan's, and this process's until release is called.
func (f folder) claim(p *plan, remarks *remark.Log) (release func(), err error) {
	if err := os.MkdirAll(f.state(""), 0o777); err != nil {
		return nil, err
	}
	lock, err := os.OpenFile(f.state(lockFile), os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return nil, err
	}
	err = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	switch {
	case errors.Is(err, syscall.EWOULDBLOCK):
		return nil, errors.Join(fmt.Errorf("%s is in use by another sweep", f.path), lock.Close())
	case err != nil:
		remarks.Sayf("%s cannot be locked (%v); run only one sweep in it at a time", f.path, err)
	}
	if err := f.adopt(p, remarks); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return func() { _, _ = os.RemoveAll(f.scratch("")), lock.Close() }, nil
}

// adopt takes the folder over, and clears away what a killed sweep left in it. It refuses a folder that holds another
// experiment's results.
func (f folder) adopt(p *plan, remarks *remark.Log) error {
	entries, err := os.ReadDir(f.path)
	if err != nil {
		return err
	}
	var earlier plan
	err = loadJSON(f.state(planFile), &earlier)
	_, noArray := os.Stat(f.state(arrayFile))
	if noArray == nil || slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return resultName.MatchString(e.Name()) }) {
		if err != nil {
			return fmt.Errorf("%s holds runs of an unknown experiment (%w); remove it, or choose another folder", f.path, err)
		}
		if difference := p.difference(&earlier); difference != "" {
			return fmt.Errorf("%s holds runs made with %s; remove it, or choose another folder", f.path, difference)
		}
	}
	if name, err := os.ReadFile(f.state(arrayFile)); err == nil {
		(&array{folder: f, name: string(name), remarks: remarks}).cancel()
	}
	_ = os.RemoveAll(f.scratch("")) // Whatever stays is overwritten or ignored.
	return cmp.Or(os.MkdirAll(f.scratch(""), 0o777), f.saveJSON(f.state(planFile), p))
}

// replace makes a file appear whole or not at all.
func (f folder) replace(path string, produce func(io.Writer) error) error {
	file, err := os.OpenFile(f.scratch(rand.Text()+".part"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	err = cmp.Or(produce(file), file.Close())
	if err == nil {
		return os.Rename(file.Name(), path)
	}
	_ = os.Remove(file.Name()) // Or else it goes with the scratch folder.
	return err
}

func (f folder) save(path string, content io.Reader) error {
	return f.replace(path, func(out io.Writer) error {
		_, err := io.Copy(out, content)
		return err
	})
}

func (f folder) saveJSON(path string, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return f.save(path, bytes.NewReader(text))
}

func loadJSON(path string, value any) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, value); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// report is what a worker leaves last.
type report struct {
	Checksum uint32   `json:"crc32"` // Of its result.
	Remarks  []string `json:"remarks,omitempty"`
	Error    string   `json:"error,omitempty"`
}

// holds reports whether a run has succeeded, and its result is as it was written.
func (f folder) holds(number int) bool {
	var r report
	if loadJSON(f.report(number), &r) != nil || r.Error != "" {
		return false
	}
	result, err := os.Open(f.result(number))
	if err != nil {
		return false
	}
	checksum := crc32.NewIEEE()
	_, err = io.Copy(checksum, result)
	return errors.Join(err, result.Close()) == nil && checksum.Sum32() == r.Checksum
}

// forget removes what a run left, before it is done again.
func (f folder) forget(number int) error {
	for _, path := range []string{f.report(number), f.result(number)} {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// outcome returns the report of a run whose process has ended, with what else the process printed.
func (f folder) outcome(number int, how string) report {
	var r report
	printed := f.printed(number)
	if loadJSON(f.report(number), &r) == nil {
		r.Remarks = append(r.Remarks, printed...)
		return r
	}
	if len(printed) > 0 {
		how += ": " + printed[0]
	}
	return report{Error: how}
}

// printed returns the first lines of a run's log.
func (f folder) printed(number int) []string {
	const maxBytes, maxLines = 8 << 10, 20
	log, err := os.Open(f.log(number))
	if err != nil {
		return nil
	}
	text, _ := io.ReadAll(io.LimitReader(log, maxBytes)) // A part serves too.
	_ = log.Close()
	lines := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
	if len(lines) > maxLines || len(text) == maxBytes {
		lines = append(lines[:min(len(lines), maxLines)], "more was printed, and is left out")
	}
	return lines
}
