package live

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/jobtrace/jobtrace/internal/slurm/client"
	"github.com/jobtrace/jobtrace/lib/slurm/live/internal/output"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// Clients reads the cluster through the scontrol, squeue and sacctmgr on PATH. They need no privilege.
type Clients struct {
	Timeout time.Duration // For each call.

	databaseHangs bool
}

// calls lists the ways to ask for a subject, the best first. Partitions and reservations are always
// read as text, because their JSON leaves out such things as the default partition.
func calls(subject output.Subject, known *output.Cluster) [][]string {
	switch subject {
	case output.Config:
		return commands("scontrol show config")
	case output.Jobs:
		return jobCalls(known)
	case output.Nodes:
		if known.Version() >= "23.02" {
			return commands("scontrol -a --json show nodes", "scontrol -a -o show node")
		}
		return commands("scontrol -a -o show node")
	case output.Partitions:
		return commands("scontrol -a -o show partition")
	case output.Reservations:
		return commands("scontrol -o show reservation")
	case output.Licenses:
		return commands("scontrol -o show licenses")
	case output.Plans:
		return commands("squeue --all --noheader --states=PD,R --format=" + output.PlanFormat)
	case output.Topology:
		if known.HasTree() {
			return commands("scontrol show topology")
		}
	}
	if !known.HasAccounting {
		return nil
	}
	return map[output.Subject][][]string{
		output.Manager:      commands("scontrol -o show assoc_mgr flags=assoc,qos"),
		output.QOS:          client.QOSQueries(),
		output.Associations: client.AssociationQueries(known.Name()),
	}[subject]
}

// jobCalls asks for all states, because from 24.11 squeue --json leaves out ended jobs as the table does.
func jobCalls(known *output.Cluster) [][]string {
	const text = "scontrol -a -d -o show job"
	switch version := known.Version(); {
	case version < "21.08", version < "23.02" && known.HasTree(): // That JSON lacks --switches.
		return commands(text)
	case version >= "26.05":
		return commands("squeue --all --states=all --json="+apiName(sharingAPI), text)
	}
	return commands("squeue --all --states=all --json", text)
}

func commands(lines ...string) (calls [][]string) {
	for _, line := range lines {
		calls = append(calls, strings.Fields(line))
	}
	return calls
}

func (c *Clients) read(ctx context.Context, subject output.Subject, known *output.Cluster) error {
	err := errNotOffered
	for i, args := range calls(subject, known) {
		if args[0] == "sacctmgr" && c.databaseHangs {
			return errors.New("slurmdbd does not answer")
		}
		err = c.run(ctx, args, func(name string, content io.Reader) error { return known.Read(subject, name, content) })
		if errors.Is(err, errTimeout) && args[0] == "sacctmgr" {
			c.databaseHangs = true
		}
		if err == nil && subject == output.Associations && i == 0 {
			known.TrustLimits()
		}
		if err == nil || errors.Is(err, errTimeout) || ctx.Err() != nil {
			break // Only a client that is old, or built without JSON, is worth asking another way.
		}
	}
	return err
}

func (c *Clients) history(ctx context.Context, users []string, since int64, sink trace.Sink) error {
	args := []string{
		"sacct", "--allocations", "--parsable2", "--user=" + strings.Join(users, ","),
		"--starttime=" + units.FormatTime(since, time.UTC), "--endtime=now",
		"--format=JobIDRaw,User,Submit,Start,End,Timelimit,State,NCPUS,NNodes,JobName",
	}
	return c.run(ctx, args, func(name string, content io.Reader) error { return importHistory(name, content, time.UTC, sink) })
}

func (c *Clients) run(ctx context.Context, args []string, consume consumer) error {
	name := client.Name(args)
	return within(ctx, c.Timeout, name, func(ctx context.Context) error {
		err := client.Run(ctx, args, func(printed io.Reader) error { return consume(name, printed) })
		if errors.Is(err, client.ErrMissing) {
			return fmt.Errorf("%w, or use --url or --from", err)
		}
		return err
	})
}
