package jitter

import (
	"io"
	"math"
	"math/rand/v2"

	"github.com/jobtrace/jobtrace/internal/base/agenda"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Apply returns the surveyed trace with its jobs moved, and in order again.
// It holds the records of twice the span at a time.
func (g *Groups) Apply(source trace.Source, seed int64, remarks *remark.Log) trace.Source {
	return &mover{groups: g, bursts: bursts{}, source: source, seed: seed, remarks: remarks, latest: math.MinInt64 / 2}
}

// offset depends on the group and the seed alone, so two edits of one trace are jittered alike.
func (g *Groups) offset(leader, seed int64) int64 {
	const spread = 0x9e3779b97f4a7c15 // Sets neighbouring ids and seeds far apart.
	var dice rand.PCG
	dice.Seed(uint64(leader)*spread, uint64(seed)*spread)
	allowed := g.rangeOf(leader)
	return allowed.Min + int64(dice.Uint64()%uint64(allowed.Max-allowed.Min+1))
}

type mover struct {
	groups  *Groups
	bursts  bursts
	source  trace.Source
	seed    int64
	remarks *remark.Log
	waiting agenda.Agenda[trace.Record]
	latest  int64 // The time of the last record read, before it was moved.
	moved   opt.Int
	varied  bool // Two jobs have moved by different offsets.
}

func (m *mover) Next() (trace.Record, error) {
	// No record still to be read can come to lie before latest-Span.
	for m.latest < math.MaxInt64 && m.waiting.Next() > m.latest-m.groups.Span {
		record, err := m.source.Next()
		if err != nil {
			return nil, err
		}
		m.take(trace.Clone(record))
	}
	if m.waiting.Len() == 0 {
		return nil, io.EOF
	}
	return m.waiting.Pop(), nil
}

func (m *mover) take(record trace.Record) {
	if at, timed := trace.TimeOf(record); timed {
		m.latest = at
	}
	var offset int64
	switch r := record.(type) {
	case *trace.End:
		m.latest = math.MaxInt64
		if !m.varied {
			m.remarks.Sayf("the jitter moves no job against another: a warm start pins them, or they are one user's burst, array or chain")
		}
	case *trace.Job:
		offset = m.groups.offset(m.groups.leaderOf(m.bursts.keyOf(r, m.groups.Span)), m.seed)
		m.varied = m.varied || m.moved.Or(offset) != offset
		m.moved = opt.Of(offset)
		r.Submit += offset
		if r.Cancel.IsSet() {
			r.Cancel = opt.Of(max(r.Cancel.Or(0)+offset, 0))
		}
	}
	m.waiting.Add(m.latest+offset, record)
}
