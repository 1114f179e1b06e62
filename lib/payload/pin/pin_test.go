package pin_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/jobtrace/jobtrace/lib/payload/pin"
)

func ExampleParseCPUs() {
	cpus, _ := pin.ParseCPUs("8,0-2,3")
	fmt.Println(len(cpus), cpus)
	// Output: 5 0-3,8
}

func FuzzParseCPUs(f *testing.F) {
	f.Add("0-3,8\n")
	f.Fuzz(func(t *testing.T, list string) {
		cpus, _ := pin.ParseCPUs(list)
		if again, err := pin.ParseCPUs(cpus.String()); err != nil || !slices.Equal(cpus, again) {
			t.Errorf("%q is %v, then %v", list, cpus, again)
		}
	})
}
