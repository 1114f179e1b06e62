package history

import (
	"reflect"
	"testing"
	"unsafe"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/jobtrace/jobtrace/internal/testenv"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// fill gives every field of a struct a value of its own.
func fill(value reflect.Value, next *int64) {
	for i := range value.NumField() {
		field := reflect.NewAt(value.Field(i).Type(), unsafe.Pointer(value.Field(i).UnsafeAddr())).Elem()
		*next += 1 << 30
		switch {
		case field.Type() == reflect.TypeFor[opt.Int]():
			field.Set(reflect.ValueOf(opt.Of(*next)))
		case field.Kind() == reflect.Struct:
			fill(field, next)
		case field.Kind() == reflect.String:
			field.SetString(opt.Of(*next).String())
		case field.Kind() == reflect.Bool:
			field.SetBool(true)
		case field.CanInt():
			field.SetInt(*next)
		}
	}
}

func TestPackKeepsEveryField(t *testing.T) {
	var row, again Row
	fill(reflect.ValueOf(&row).Elem(), new(int64))
	row.Current = false // Like Options, it is for rows that go straight to a Converter.
	again.unpack(row.pack(nil))
	if diff := cmp.Diff(row, again, cmp.AllowUnexported(Row{})); diff != "" {
		t.Errorf("add the field to pack.go:\n%s", diff)
	}
}

// On an unknown machine nothing rounds a request up, so it must say all that the job held.
func TestWithoutAMachineAJobAsksForWhatItHeld(t *testing.T) {
	testenv.SeedRapid()
	rapid.Check(t, func(t *rapid.T) {
		draw := func(name string, low, high int64) int64 { return rapid.Int64Range(low, high).Draw(t, name) }
		nodes := draw("nodes", 1, 4)
		asked := Resources{Nodes: opt.Of(nodes), CPUs: opt.Of(nodes * draw("asked CPUs", 1, 8)), Memory: opt.Of(1000 * draw("asked memory", 1, 64)), Listed: true}
		held := Resources{Nodes: asked.Nodes, CPUs: opt.Of(nodes * draw("CPUs", 1, 16)), Memory: opt.Of(nodes * 1000 * draw("memory", 1, 16)), Listed: true}
		if gpus := draw("GPUs", 0, 9); gpus > 0 {
			asked.Gres = cluster.Resource{Name: gpu, Count: gpus}.String()
			held.Gres = asked.Gres
		}
		var job trace.Job
		new(Converter).Job(&job, &Row{Submit: opt.Of(1), Start: opt.Of(1), End: opt.Of(9), Requested: asked, Allocated: held})
		if job.Exclusive {
			return
		}
		gpus := job.RequestedGPUs()
		cpus := max(job.RequestedCPUs(), job.CPUsPerGPU.Or(0)*gpus)
		memory := job.MemPerCPU.Or(0)*cpus + job.MemPerNode.Or(0)*nodes + job.MemPerGPU.Or(0)*gpus
		if off := memory - held.Memory.Or(0); cpus != held.CPUs.Or(0) || gpus != cluster.CountGPUs(held.Gres) || max(off, -off) > memory/100 {
			t.Fatalf("it held %+v, and asks for %d CPUs, %d MiB and %d GPUs", held, cpus, memory, gpus)
		}
	})
}

func TestCutTRES(t *testing.T) {
	for list, want := range map[string][2]string{
		"1=4,3=70,13=2": {"1=4,13=2", "70"}, "3=70,4=1": {"4=1", "70"}, "1=4,3=70": {"1=4", "70"}, "13=2": {"13=2", ""},
	} {
		if rest, amount := CutTRES(list, "3="); [2]string{rest, amount} != want {
			t.Errorf("%s: got %q and %q", list, rest, amount)
		}
	}
}

// Slurm 22.05 records this for a waiting job that one of its partitions does not admit.
func TestACountOfNodesThatIsNone(t *testing.T) {
	got, err := ResourcesOf(cluster.TRES{"cpu": 2, "node": 4294967295, "mem": 4294967295000})
	if want := (Resources{CPUs: opt.Of(2), Listed: true}); got != want || err != nil {
		t.Errorf("got %+v, %v", got, err)
	}
}

// Accounting loses the quotes of a submit line, so a wrapped command's options look like the job's.
func TestAJobThatHeldPartOfANodeIsNotExclusive(t *testing.T) {
	site, err := NewSite(&cluster.Machine{Settings: &cluster.Settings{}, Nodes: []cluster.Node{{Names: "n1", CPUs: 32}}})
	if err != nil {
		t.Fatal(err)
	}
	for held, want := range map[int64]bool{4: false, 32: true} {
		var job trace.Job
		(&Converter{Site: site}).Job(&job, &Row{
			Submit: opt.Of(1), Start: opt.Of(1), End: opt.Of(9), SubmitLine: "sbatch -n 4 --wrap srun --exclusive a.out",
			Nodelist: "n1", Allocated: Resources{CPUs: opt.Of(held), Nodes: opt.Of(1)},
		})
		if job.Exclusive != want {
			t.Errorf("with %d of 32 CPUs, exclusive is %v", held, job.Exclusive)
		}
	}
}
