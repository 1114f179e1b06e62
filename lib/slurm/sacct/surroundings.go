package sacct

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jobtrace/jobtrace/internal/base/tabular"
	"github.com/jobtrace/jobtrace/internal/slurm/client"
	"github.com/jobtrace/jobtrace/internal/slurm/history"
	"github.com/jobtrace/jobtrace/internal/slurm/sacctfile"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/hostlist"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// surroundings is what sacctmgr and sreport know of a window: its outages and reservations, and the usage before it.
// It passes the jobs on, because they show that a node was back in service.
type surroundings struct {
	*Query
	out     trace.Sink
	outages history.Outages
	usage   []cluster.Usage
}

// fetch goes on without what a user may not see. Without a machine it asks for nothing.
func (s *surroundings) fetch(ctx context.Context) (*history.Site, error) {
	site, err := history.NewSite(s.Machine)
	if site == nil || err != nil {
		return nil, err
	}
	reservations, reservationsErr := s.fetchReservations(ctx)
	for i, failure := range []error{reservationsErr, s.fetchOutages(ctx), s.fetchUsage(ctx)} {
		if failure != nil {
			s.Remarks.Sayf("going on without the %s: %v", []string{"reservations", "outages", "earlier usage"}[i], failure)
		}
	}
	if reservationsErr != nil {
		return site, ctx.Err()
	}
	return site, site.WriteReservations(reservations, s.out, s.Remarks)
}

// eachRow runs a client and visits the rows of its table. Only the last column may hold a |.
func (s *surroundings) eachRow(ctx context.Context, command, columns string, visit func(cells []string) error) error {
	args := strings.Fields(command)
	args = slices.Insert(args, 1, "--noheader", "--parsable2")
	if name := cmp.Or(s.Cluster, s.Machine.Settings.Effective("").ClusterName); name != "" {
		args = append(args, "Clusters="+name)
	}
	text, err := client.Output(ctx, append(args, "Format="+columns)...)
	if err != nil {
		return err
	}
	width := strings.Count(columns, ",") + 1
	for line := range strings.Lines(text) {
		cells := strings.SplitN(strings.TrimRight(line, "\r\n"), "|", width)
		if len(cells) < width { // The rest of a text that has a line break.
			continue
		}
		if err := visit(cells); err != nil {
			return fmt.Errorf("%s: %w", client.Name(args), err)
		}
	}
	return nil
}

func between(start, end int64) string {
	return " Start=" + units.FormatTime(start, time.UTC) + " End=" + units.FormatTime(end, time.UTC)
}

// parsePeriod gives 0 for an end that has not come.
func parsePeriod(from, to string) (start, end int64, err error) {
	start, err = units.ParseTime(from, time.UTC)
	if err == nil && !tabular.IsAbsent(to) {
		end, err = units.ParseTime(to, time.UTC)
	}
	return start, end, err
}

func (s *surroundings) fetchReservations(ctx context.Context) (all []history.Reservation, err error) {
	var lists []string
	// One that begins after the window still keeps long jobs from starting inside it.
	command := "sacctmgr show reservation" + between(s.Start, s.End+units.Year)
	err = s.eachRow(ctx, command, "TimeStart,TimeEnd,NodeNames,Flags,TRES,Associations,Name", func(cells []string) (err error) {
		r := history.Reservation{Reservation: trace.Reservation{Nodes: cells[2], Flags: cells[3], Name: cells[6]}}
		r.Start, r.End, err = parsePeriod(cells[0], cells[1])
		if err != nil || r.End <= max(r.Start, s.Start) {
			return err
		}
		r.Held, err = sacctfile.ParseTRES(cells[4])
		all, lists = append(all, r), append(lists, cells[5])
		return err
	})
	if err != nil || len(all) == 0 {
		return nil, err
	}
	members := map[int64]history.Member{}
	err = s.eachRow(ctx, "sacctmgr show assoc WithDeleted", "ID,Account,User", func(cells []string) error {
		id, err := strconv.ParseInt(cells[0], 10, 64)
		members[id] = history.Member{Account: cells[1], User: cells[2]}
		return err
	})
	for i := range all {
		all[i].Users, all[i].Accounts = history.Members(lists[i], members)
	}
	slices.SortStableFunc(all, func(a, b history.Reservation) int { return cmp.Compare(a.Start, b.Start) })
	return all, err
}

func (s *surroundings) fetchOutages(ctx context.Context) error {
	outages := history.Outages{}
	// Those after the window bear on the jobs that still wait at its end.
	command := "sacctmgr show event Event=Node" + between(s.Start, s.End+units.Year)
	err := s.eachRow(ctx, command, "NodeName,TimeStart,TimeEnd,StateRaw,Reason", func(cells []string) error {
		start, end, err := parsePeriod(cells[1], cells[2])
		state, stateErr := strconv.ParseInt(cells[3], 10, 64)
		if service := history.ServiceOf(state); service != trace.Up && (end == 0 || end > start) {
			outages[cells[0]] = append(outages[cells[0]],
				history.Outage{Start: start, End: end, State: service, Reason: cells[4]})
		}
		return cmp.Or(err, stateErr)
	})
	if err != nil {
		return err
	}
	for _, list := range outages {
		slices.SortStableFunc(list, func(a, b history.Outage) int { return cmp.Compare(a.Start, b.Start) })
	}
	s.outages = outages
	return nil
}

// Write passes a record on.
func (s *surroundings) Write(record trace.Record) error {
	if job, isJob := record.(*trace.Job); isJob && len(s.outages) > 0 {
		nodes, _ := hostlist.Expand(job.Nodelist) // A list that cannot be read shows nothing.
		for _, node := range nodes {
			s.outages.NoteStart(node, job.Start.Or(0))
		}
	}
	return s.out.Write(record)
}

func (s *surroundings) writeOutages() error {
	if len(s.outages) == 0 {
		return nil
	}
	hosts, err := s.Machine.Hosts()
	for _, event := range s.outages.Events(hosts, s.Start) {
		err = cmp.Or(err, s.out.Write(&event))
	}
	return err
}

// fetchUsage asks for slurmdbd's hourly sums over periods that double with their age, until decay has left little.
func (s *surroundings) fetchUsage(ctx context.Context) error {
	const halfLives, shortest = 8, 6 * units.Hour
	settings := s.Machine.Settings.Effective("")
	if !settings.IsMultifactor() {
		return nil
	}
	lookBack := min(cmp.Or(halfLives*settings.PriorityDecayHalfLife.Or(0), units.Year), units.Year)
	until := s.Start / units.Hour * units.Hour
	var usage []cluster.Usage
	for end := until; until-end < lookBack && end > 0; {
		start := max(end-max(until-end, shortest), 0)
		period, err := s.fetchPeriod(ctx, start, end)
		if err != nil {
			return err
		}
		usage = append(period, usage...)
		end = start
	}
	s.usage = usage
	return nil
}

func (s *surroundings) fetchPeriod(ctx context.Context, start, end int64) (usage []cluster.Usage, err error) {
	places := map[history.Member]int{}
	command := "sreport -t Seconds --tres=ALL cluster AccountUtilizationByUser" + between(start, end)
	err = s.eachRow(ctx, command, "Accounts,Login,TresName,Used", func(cells []string) error {
		owner := history.Member{Account: cells[0], User: cells[1]}
		name := strings.ToLower(cells[2])
		seconds, err := strconv.ParseInt(cells[3], 10, 54)
		if err != nil || owner.User == "" || seconds <= 0 || name == "energy" { // An account's row sums up its users'.
			return err
		}
		if _, known := places[owner]; !known {
			places[owner] = len(usage)
			usage = append(usage, cluster.Usage{
				Account:     owner.Account,
				User:        owner.User,
				Start:       start,
				End:         end,
				TRESSeconds: cluster.TRES{},
			})
		}
		usage[places[owner]].TRESSeconds[name] += seconds
		return nil
	})
	// sreport does not say in which partition, so its own sum of billing stands, and no weights apply.
	for i, entry := range usage {
		if billing := entry.TRESSeconds["billing"]; billing > 0 {
			usage[i].TRESSeconds, usage[i].Spent = cluster.TRES{"billing": billing}, entry.TRESSeconds
		}
	}
	return usage, err
}
