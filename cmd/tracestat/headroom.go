package main

import (
	"errors"
	"slices"

	"github.com/jobtrace/jobtrace/cmd/internal/cli"
	"github.com/jobtrace/jobtrace/internal/metrics/headroom"
	"github.com/jobtrace/jobtrace/internal/report/pages"
	"github.com/jobtrace/jobtrace/lib/units"
)

type headroomCommand struct {
	cli.Input
	Hours     []float64 `default:"1,2" placeholder:"N" help:"How many hours a slot must last (default: ${default})."`
	SlotCores int64     `default:"8" placeholder:"N" help:"The cores of a slot (default: ${default})."`
	Available bool      `help:"Take the kernel's MemAvailable as the free memory, not MemFree, Buffers and Cached."`
	reportFlags
}

func (*headroomCommand) Help() string {
	return `All the input's hosts are one fleet.

Examples:

    tracestat headroom --hours 1,2,12 hosts/*.jsonl
    tracebuild | tracestat headroom                   the memory of a cluster's nodes`
}

func (c *headroomCommand) Run(env *cli.Env) error {
	options := headroom.Options{SlotCores: c.SlotCores, Available: c.Available}
	if c.SlotCores < 1 {
		return cli.Usagef("--slot-cores must be 1 or more")
	}
	for _, hours := range c.Hours {
		if !(hours >= 0 && hours*units.Hour < units.Unlimited) {
			return cli.Usagef("--hours: %v is not a number of hours", hours)
		}
		options.Spans = append(options.Spans, int64(hours*units.Hour+0.5))
	}
	stream, err := c.Open(env)
	if err != nil {
		return err
	}
	room, err := headroom.Of(stream, options)
	if err != nil {
		return err
	}
	if len(room.Hosts) == 0 {
		return errors.New("the input has no host samples, and no node that states its memory; record some with qsnap host")
	}
	if !slices.ContainsFunc(room.Hosts, func(host headroom.Host) bool { return host.Samples > 0 }) {
		env.Unused("without samples; record some with qsnap host", "hours", "slot-cores", "available")
	}
	return c.write(env, pages.Headroom(room))
}
