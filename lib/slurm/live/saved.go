package live

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/slurm/live/internal/output"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Saved reads what the clients or slurmrestd printed earlier. Files are recognised by content.
type Saved struct {
	zone *time.Location
	best map[output.Subject]savedFile
	// failed has an error for each subject whose call seems to have failed.
	failed map[output.Subject]error
	// unrecognised names the files in no known form.
	unrecognised []string
}

type savedFile struct {
	path string
	rank int
	size int64
}

// OpenSaved looks through files, and folders of them, whose times without a zone are in the given one.
// Of several files on one subject it takes the most exact form, and then the largest.
func OpenSaved(paths []string, zone *time.Location, remarks *remark.Log) (*Saved, error) {
	s := &Saved{zone: zone, best: map[output.Subject]savedFile{}, failed: map[output.Subject]error{}}
	files, err := filesIn(paths)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		if err := s.consider(file); err != nil {
			return nil, err
		}
	}
	taken := map[string]bool{}
	for subject, file := range s.best {
		taken[file.path] = subject != output.History
	}
	var used, unused []string
	for _, file := range files {
		if isUsed, isBest := taken[file.path]; isUsed {
			used = append(used, filepath.Base(file.path))
		} else if !isBest {
			unused = append(unused, filepath.Base(file.path))
		}
	}
	if len(used) == 0 {
		return nil, s.nothingUsable(paths)
	}
	for _, subject := range output.Subjects {
		if _, found := s.best[subject]; !found && s.failed[subject] != nil {
			return nil, fmt.Errorf("%w, and no other file has the %s; save it again, or take it away", s.failed[subject], subject)
		}
	}
	if len(unused) > 0 {
		remarks.Sayf("reading %s; not %s", strings.Join(used, ", "), remark.List(unused))
	}
	return s, nil
}

// checkQueue refuses busy nodes without a queue where a file that could not be read may have held it.
func (s *Saved) checkQueue(c *output.Cluster) error {
	busy := slices.ContainsFunc(c.Hosts, func(host output.Host) bool { return host.BusyCPUs > 0 })
	if !busy || c.Has(output.Jobs) || len(s.unrecognised) == 0 {
		return nil
	}
	return fmt.Errorf("the nodes are running jobs, but no file lists them in a known form (not recognised: %s); "+
		"save the output of scontrol show job or squeue --json", remark.List(s.unrecognised))
}

func (s *Saved) nothingUsable(paths []string) error {
	if file, found := s.best[output.History]; found {
		return fmt.Errorf("%s: holds accounting history, not a live queue; import it with tracebuild", file.path)
	}
	return fmt.Errorf("%s: holds no output of scontrol show, squeue --json, sinfo --json or slurmrestd",
		strings.Join(paths, ", "))
}

func filesIn(paths []string) ([]savedFile, error) {
	var files []savedFile
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, errors.Unwrap(err))
		}
		if info.Mode().IsRegular() {
			files = append(files, savedFile{path: path, size: info.Size()})
			continue
		}
		entries, err := os.ReadDir(path)
		if err != nil {
			return nil, fmt.Errorf("%s: is neither a plain file nor a folder that can be read: %w", path, errors.Unwrap(err))
		}
		for _, entry := range entries {
			inside := filepath.Join(path, entry.Name())
			if info, err := os.Stat(inside); err == nil && info.Mode().IsRegular() {
				files = append(files, savedFile{path: inside, size: info.Size()})
			}
		}
	}
	return files, nil
}

func (s *Saved) consider(file savedFile) error {
	return file.open(func(name string, content io.Reader) error {
		subject, rank, err := output.Recognise(content)
		if failure, failed := errors.AsType[*output.FailedCall](err); failed {
			s.failed[failure.Subject] = fmt.Errorf("%s: %w", name, failure)
		}
		if errors.Is(err, output.ErrUnrecognised) {
			s.unrecognised = append(s.unrecognised, filepath.Base(name))
			return nil
		} else if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		file.rank = rank
		if best, found := s.best[subject]; !found || rank > best.rank || rank == best.rank && file.size > best.size {
			s.best[subject] = file
		}
		return nil
	})
}

func (f savedFile) open(consume consumer) error {
	file, err := os.Open(f.path)
	if err != nil {
		return fmt.Errorf("%s: %w", f.path, errors.Unwrap(err))
	}
	defer func() { _ = file.Close() }() // It was only read.
	return consume(f.path, file)
}

func (s *Saved) read(_ context.Context, subject output.Subject, known *output.Cluster) error {
	file, found := s.best[subject]
	if !found {
		return errNotOffered
	}
	known.Zone = s.zone
	return file.open(func(name string, content io.Reader) error { return known.Read(subject, name, content) })
}

func (s *Saved) history(_ context.Context, _ []string, _ int64, sink trace.Sink) error {
	file, found := s.best[output.History]
	if !found {
		return errors.New("the saved output has none of sacct's")
	}
	return file.open(func(name string, content io.Reader) error { return importHistory(name, content, s.zone, sink) })
}
