package payload_test

import (
	"fmt"
	"testing"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/payload"
)

const gib = 1024

func ExampleBackedCores() {
	fmt.Println(payload.BackedCores(24*gib, opt.Of(0)), payload.BackedCores(24*gib, opt.Of(100*gib)))
	// Output: 3 12
}

func TestBackedCores(t *testing.T) {
	for _, c := range []struct {
		memory int64
		swap   opt.Int
		want   int64
	}{
		{256 * gib, opt.Of(0), 32},
		{256 * gib, opt.Of(256 * gib), 64},
		{256 * gib, opt.Of(768 * gib), 128},
		{256 * gib, opt.Of(4096 * gib), 128},
		{256 * gib, opt.Int{}, 128},
		{2*gib - 1, opt.Int{}, 0},
	} {
		if got := payload.BackedCores(c.memory, c.swap); got != c.want {
			t.Errorf("%d MiB with swap %v back %d cores, want %d", c.memory, c.swap, got, c.want)
		}
	}
}

func TestExtraSlots(t *testing.T) {
	for _, c := range []struct {
		idle       float64
		free, want int64
	}{{7.99, 100 * gib, 0}, {8, 16 * gib, 1}, {8, 16*gib - 1, 0}, {40, 50 * gib, 3}, {17.5, 500 * gib, 2}} {
		if got := payload.ExtraSlots(c.idle, c.free, 8); got != c.want {
			t.Errorf("%v idle cores and %d MiB give %d slots, want %d", c.idle, c.free, got, c.want)
		}
	}
}
