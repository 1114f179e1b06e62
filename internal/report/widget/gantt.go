package widget

import (
	"fmt"
	"hash/fnv"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/jobtrace/jobtrace/internal/report/canvas"
	"github.com/jobtrace/jobtrace/lib/metrics"
	"github.com/jobtrace/jobtrace/lib/report"
)

// Gantt draws the nodes over time. In each cell the allocated share stands at the bottom,
// drain lies on it, and the share out of service hangs from the top.
type Gantt struct{ *metrics.Occupancy }

// IsEmpty implements report.Block.
func (g Gantt) IsEmpty() bool { return len(g.Rows) == 0 }

// WriteText implements report.Block.
func (Gantt) WriteText(*canvas.Terminal) {}

// Tabulate implements report.Block.
func (Gantt) Tabulate() report.Table { return report.Table{} }

// jobColours are those that cannot be taken for drain or an outage.
var jobColours = []string{"c0", "j1", "j2", "j3", "j4", "j5", "j6"}

// ganttLevels is the heights that a cell's parts are rounded to, so that neighbours can be joined.
const ganttLevels = 16

// WriteHTML implements report.Block.
func (g Gantt) WriteHTML(p *canvas.Page) {
	rows := float64(len(g.Rows))
	rowHeight := min(max(420/rows, 4), 22)
	x, y := timeScale(g.Start, g.End, time.Local), scale{low: rows}
	p.Printf(`<figure class="wide"><figcaption><b>Nodes over time</b><span><i class="c0"></i>%s</span>`, g.jobLegend())
	p.Printf(`<span><i class="drain"></i>%s</span><span><i class="out"></i>out of service</span></figcaption>`, g.drainLegend())
	frame(p, wideWidth, rows*rowHeight+topMargin+bottomMargin, leftMargin, &x, &y)
	// The shapes are drawn in steps and levels, which keeps their numbers short.
	stepWidth := x.place(float64(g.Start+g.Step)) - x.from
	p.Printf(`<svg x="%.1f" y="%.1f" width="%.1f" height="%.1f"><g transform="scale(%.5f %.5f)" shape-rendering="crispEdges">`,
		x.from, y.to, x.to-x.from, y.from-y.to, stepWidth, rowHeight/(ganttLevels+1))
	paths := g.paths()
	for _, class := range slices.Sorted(maps.Keys(paths)) {
		p.Printf(`<path class="box %s" d="%s"/>`, class, paths[class].String())
	}
	p.Printf(`</g></svg><g class="gantt" data-span="%f"%s%s>`, float64(g.End-g.Start)/float64(g.Step), canvas.Lines("data-times", g.times()...), canvas.Lines("data-jobs", g.jobs()...))
	labelEvery := int(math.Ceil(15 / rowHeight))
	for i, row := range g.Rows {
		top, bottom, name := y.place(float64(i)), y.place(float64(i+1)), row.First
		if row.Last != name {
			name += " to " + row.Last
		}
		if i%labelEvery == 0 {
			p.Printf(`<text class="end" x="%.1f" y="%.1f">%s</text>`, x.from-6, (top+bottom)/2+4, tail(row.First, 9))
		}
		rect(p, "hover", x.from, top, x.to, bottom, canvas.Tip(name)+canvas.Lines("data-cells", cellData(row.Cells)))
	}
	p.Printf("</g>")
	closeChart(p)
}

// tail keeps a name's end, where its number is.
func tail(name string, most int) string {
	if letters := []rune(name); len(letters) > most {
		return "…" + string(letters[len(letters)-most+1:])
	}
	return name
}

func (g Gantt) jobLegend() string {
	if len(g.Jobs) == 0 {
		return "allocated"
	}
	return "jobs, coloured by user"
}

func (g Gantt) drainLegend() string {
	if g.Watched {
		return "drain: held idle for another job"
	}
	return "drain (needs simrun --drain)"
}

// paths returns the outlines to fill, by their class.
func (g Gantt) paths() map[string]*strings.Builder {
	type box struct {
		class       string
		top, height int
	}
	level := func(share float64) int { return int(math.Round(min(share, 1) * ganttLevels)) }
	layers := []func(metrics.Cell) box{
		func(c metrics.Cell) box { return box{g.colourOf(c.Job), ganttLevels - level(c.Busy), level(c.Busy)} },
		func(c metrics.Cell) box {
			return box{"drain", ganttLevels - level(c.Busy+c.Drain), level(c.Busy+c.Drain) - level(c.Busy)}
		},
		func(c metrics.Cell) box { return box{"out", 0, level(c.Out)} },
	}
	paths := map[string]*strings.Builder{}
	for i, row := range g.Rows {
		for _, layer := range layers {
			for from, to := 0, 0; from < len(row.Cells); from = to {
				b := layer(row.Cells[from])
				for to < len(row.Cells) && layer(row.Cells[to]) == b {
					to++
				}
				if b.height <= 0 {
					continue
				}
				if paths[b.class] == nil {
					paths[b.class] = new(strings.Builder)
				}
				fmt.Fprintf(paths[b.class], "M%d %dH%dv%dH%dz", from, i*(ganttLevels+1)+b.top, to, b.height, from)
			}
		}
	}
	return paths
}

func (g Gantt) colourOf(job int) string {
	if job == 0 {
		return jobColours[0]
	}
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(g.Jobs[job-1].User)) // It never fails.
	return jobColours[hash.Sum32()%uint32(len(jobColours))]
}

func (g Gantt) times() []string {
	var times []string
	for at := g.Start; at < g.End; at += g.Step {
		times = append(times, report.Time.OfInt(at).Zoned())
	}
	return times
}

// jobs are numbered from 1, as in the cells.
func (g Gantt) jobs() []string {
	labels := []string{""}
	for _, job := range g.Jobs {
		labels = append(labels, JobLabel(job.ID, job.Name, job.User))
	}
	return labels
}

// JobLabel names a job in a chart.
func JobLabel(id int64, name, user string) string {
	label := fmt.Sprint("job ", id)
	if name != "" {
		label += " " + canvas.Shorten(name, 24)
	}
	if user != "" {
		label += " of " + canvas.Shorten(user, 16)
	}
	return label
}

// cellData lists each cell's percentages and job for the page's script, less trailing zeros.
func cellData(cells []metrics.Cell) string {
	texts := make([]string, len(cells))
	for i, c := range cells {
		texts[i] = fmt.Sprintf("%.0f,%d,%.0f,%.0f", 100*c.Busy, c.Job, 100*c.Drain, 100*c.Out)
		for strings.HasSuffix(texts[i], ",0") {
			texts[i] = strings.TrimSuffix(texts[i], ",0")
		}
	}
	return strings.Join(texts, " ")
}
