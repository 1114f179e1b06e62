package output

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/jobtrace/jobtrace/internal/base/input"
)

// ErrUnrecognised is the error for content that is no output of Slurm's, or none that is of use.
var ErrUnrecognised = errors.New("it is not in a form that is known")

// form is one way in which a subject is printed.
type form struct {
	subject Subject
	rank    int // Of two forms of a subject, the higher says more.
	read    func(c *Cluster, content io.Reader, name string) error
	also    Subject // Another whose output is in the same text.
}

const headSize = 64 << 10

// noBreakSpace stands for a space in output that was pasted from mail or a web page.
var noBreakSpace = []byte("\u00a0")

var textForms = []struct {
	mark *regexp.Regexp
	form
}{
	{lineStart(`Configuration data as of |AccountingStorage\w+ += `), form{subject: Config, rank: 2, read: (*Cluster).readConfig}},
	{lineStart(`Current Association Manager state`), form{subject: Manager, rank: 1, read: (*Cluster).readManager}},
	{lineStart(`JobId=[0-9]+ .*JobName=|No jobs in the system`), form{subject: Jobs, rank: 2, read: (*Cluster).readJobs}},
	{lineStart(`ReservationName=\S+ StartTime=|No reservations in the system`), form{subject: Reservations, rank: 2, read: (*Cluster).readReservations}},
	{lineStart(`NodeName=\S+ (?s:.{0,200})CPUAlloc=|No nodes in the system`), form{subject: Nodes, rank: 2, read: (*Cluster).readNodes}},
	{lineStart(`PartitionName=\S+\s+AllowGroups=(?s:.*)TotalNodes=|No partitions in the system`), form{subject: Partitions, rank: 2, read: (*Cluster).readPartitions}},
	{lineStart(`SwitchName=\S+ Level=`), form{subject: Topology, rank: 1, read: (*Cluster).readSwitches}},
	{lineStart(`LicenseName=|No licenses configured`), form{subject: Licenses, rank: 2, read: (*Cluster).readLicenses}},
}

func lineStart(pattern string) *regexp.Regexp {
	return regexp.MustCompile(`(?m)^[ \t]*(?:` + pattern + `)`)
}

// jsonForms are told by the member that holds their list.
var jsonForms = map[string]form{
	"jobs": {subject: Jobs, rank: 3}, "nodes": {subject: Nodes, rank: 3}, "sinfo": {subject: Nodes, rank: 1},
	"partitions": {subject: Partitions, rank: 1}, "reservations": {subject: Reservations, rank: 3},
	"licenses": {subject: Licenses, rank: 1}, "qos": {subject: QOS, rank: 1}, "QOS": {subject: QOS, rank: 1},
	"associations": {subject: Associations, rank: 2},
	"shares":       {subject: Shares, rank: 2}, "slurm_conf": {subject: Config, rank: 1},
}

// Recognise tells the subject of an output from its beginning, and ranks its form among those of that subject.
func Recognise(content io.Reader) (subject Subject, rank int, err error) {
	f, _, err := open(content)
	if f.also != "" {
		err = fmt.Errorf("holds both the %s and the %s; save each command's output in a file of its own", f.subject, f.also)
	}
	return f.subject, f.rank, err
}

// Read takes in one output on a subject. Messages call it by name.
func (c *Cluster) Read(subject Subject, name string, content io.Reader) error {
	f, text, err := open(content)
	if subject == Plans && text != nil {
		f, err = form{subject: Plans, read: (*Cluster).readPlans}, nil
	}
	if errors.Is(err, ErrUnrecognised) || err == nil && f.subject != subject {
		head, _ := text.Peek(headSize) // It has been read once already.
		err = fmt.Errorf("expected the %s, but got %.200q", subject, ErrorsIn(head))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	c.reading = subject
	if err := f.read(c, text, name); err != nil {
		return err
	}
	if c.read == nil {
		c.read = map[Subject]bool{}
	}
	c.read[subject] = true
	return nil
}

func open(content io.Reader) (form, *bufio.Reader, error) {
	unpacked, err := input.Decompress(content)
	if err != nil {
		return form{}, nil, err
	}
	text := bufio.NewReaderSize(input.Text(unpacked), headSize)
	head, err := text.Peek(headSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return form{}, text, err
	}
	if bytes.HasPrefix(bytes.TrimSpace(head), []byte("{")) {
		f, err := jsonFormOf(head)
		return f, text, err
	}
	head = bytes.ReplaceAll(bytes.ReplaceAll(head, []byte("\r"), []byte("\n")), noBreakSpace, []byte(" "))
	found, earliest := form{}, len(head)
	for _, candidate := range textForms {
		switch at := candidate.mark.FindIndex(head); {
		case at == nil:
		case at[0] < earliest:
			candidate.also = found.subject
			found, earliest = candidate.form, at[0]
		default:
			found.also = candidate.subject
		}
	}
	if found.subject == "" {
		found, err = tableFormOf(head)
		if failure := failureIn(head); err != nil && failure != nil {
			err = failure
		}
		return found, text, err
	}
	return found, text, nil
}

// FailedCall is the error for content that a client leaves behind when it fails: its message, or nothing.
type FailedCall struct {
	Subject Subject // That of the call, as far as the message tells. Otherwise the jobs.
	Said    string
}

func (f *FailedCall) Error() string { return cmp.Or(f.Said, "it is empty") }

// Unwrap returns ErrUnrecognised.
func (*FailedCall) Unwrap() error { return ErrUnrecognised }

var clientError = regexp.MustCompile(`^(?:slurm_load_(\w+) error|s[a-z]+: (?:error|fatal)): .*`)

func failureIn(head []byte) *FailedCall {
	head = bytes.TrimSpace(head)
	if len(head) == 0 {
		return &FailedCall{Subject: Jobs}
	}
	match := clientError.FindSubmatch(head)
	if match == nil {
		return nil
	}
	subjects := map[string]Subject{"node": Nodes, "partitions": Partitions, "reservations": Reservations, "ctl_conf": Config}
	return &FailedCall{cmp.Or(subjects[string(match[1])], Jobs), fmt.Sprintf("it holds only an error, %.200q", match[0])}
}

var accountingMark = regexp.MustCompile(`"(allocation_nodes|submission)"|openapi\\?/(slurmdbd|dbv0)`)

func jsonFormOf(head []byte) (form, error) {
	decoder := json.NewDecoder(bytes.NewReader(head))
	for _, err := decoder.Token(); err == nil; err = decoder.Decode(new(json.RawMessage)) {
		key, _ := decoder.Token() // A failure shows again when the value is read.
		name, _ := key.(string)
		f, known := jsonForms[name]
		value := bytes.TrimLeft(head[decoder.InputOffset():], " \t\r\n:")
		if !known || len(value) == 0 || value[0] != '[' && value[0] != '{' {
			continue
		}
		if f.subject == Jobs && accountingMark.Match(head) {
			return form{subject: History}, nil
		}
		f.read = (*Cluster).readJSON
		return f, nil
	}
	return form{}, ErrUnrecognised
}
