package synth

import (
	"cmp"
	"fmt"
	"math"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// capability draws whole-node jobs, from one node up to a quarter of the machine.
type capability struct {
	dice
	widest int64
	users  []string
}

func torusModel(options Options) (*workload, error) {
	nodes, users := cmp.Or(options.Nodes, 512), userNames(options.Users, 32)
	w := plainWorkload(nodes, nodeCPUs)
	w.machine.Settings.TopologyPlugin = "topology/torus"
	w.machine.Settings.Torus = torusShape(nodes)
	w.cycle, w.jobs, w.load = officeHours(), 2000, 0.85
	w.newSource = func(d dice) source { return &capability{d, max(1, nodes/4), users} }
	return w, nil
}

// torusShape returns the sides, nearest to a cube's, whose product is nodes.
func torusShape(nodes int64) string {
	x, y, z := nodes, int64(1), int64(1)
	for c := int64(1); c*c*c <= nodes; c++ {
		for b := c; b*b*c <= nodes; b++ {
			if a := nodes / (b * c); a*b*c == nodes && a+b+c < x+y+z {
				x, y, z = a, b, c
			}
		}
	}
	return fmt.Sprintf("%dx%dx%d", x, y, z)
}

func (c *capability) gap() float64 { return c.ExpFloat64() }

func (c *capability) fill(job *trace.Job) {
	logNodes := math.Log2(float64(c.widest)) * math.Pow(c.Float64(), 1.3)
	if c.chance(0.6) {
		logNodes = math.Round(logNodes)
	}
	nodes := roundWithin(math.Exp2(logNodes), 1, c.widest)
	duration := roundWithin(c.logNormal(units.Hour, 1.1), units.Minute, 20*units.Hour)
	job.User, job.Partition, job.Exclusive = c.users[c.rank(len(c.users))], plainPartition, true
	job.Nodes, job.Tasks, job.TasksPerNode = opt.Of(nodes), opt.Of(nodes*nodeCPUs), opt.Of(nodeCPUs)
	job.Duration, job.TimeLimit = opt.Of(duration), opt.Of(min(c.estimate(duration), units.Day))
}
