package conf_test

import (
	"fmt"
	"log"

	"github.com/jobtrace/jobtrace/lib/slurm/conf"
)

func Example() {
	machine, err := conf.Load("../../../internal/slurm/slurmconf/testdata/site", nil)
	if err != nil {
		log.Fatal(err)
	}
	if err := conf.Set(machine, "Partition.gpu.Nodes+=6"); err != nil {
		log.Fatal(err)
	}
	fmt.Println(machine.Partitions[1].Nodes)
	// Output: g[1-8]
}
