package nodeselect

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestBricksAreSmallAndCompactFirst(t *testing.T) {
	torus, err := NewTorus("4x4x3", 48, 0)
	if err != nil {
		t.Fatal(err)
	}
	for nodes, want := range map[int][]brick{
		1:  {{1, 1, 1}},
		4:  {{2, 2, 1}, {2, 1, 2}, {1, 2, 2}, {4, 1, 1}, {1, 4, 1}},
		5:  {{3, 2, 1}, {2, 3, 1}, {3, 1, 2}, {1, 3, 2}, {2, 1, 3}, {1, 2, 3}}, // None has five places.
		32: {{4, 4, 2}, {4, 3, 3}, {3, 4, 3}},                                  // 36 is an eighth more.
		49: nil,
	} {
		if got := torus.bricksFor(nodes); !slices.Equal(got, want) {
			t.Errorf("the bricks for %d nodes are %v, want %v", nodes, got, want)
		}
	}
}

// findByTrying looks at every place of every brick at every corner.
func findByTrying(t *Torus, nodes int) site {
	s := t.size
	for _, b := range t.bricksFor(nodes) {
		for corner := range s.volume() {
			free := true
			for x := range b.x {
				for y := range b.y {
					for z := range b.z {
						free = free && t.free.Has((corner%s.x+x)%s.x+(corner/s.x%s.y+y)%s.y*s.x+(corner/(s.x*s.y)+z)%s.z*s.x*s.y)
					}
				}
			}
			if free {
				return site{b, corner}
			}
		}
	}
	return site{}
}

func TestFindAgreesWithTryingEveryCorner(t *testing.T) {
	random, found := rand.New(rand.NewPCG(1, 0)), 0
	const tries = 600
	for range tries {
		size := brick{1 + random.IntN(11), 1 + random.IntN(9), 1 + random.IntN(5)}
		torus, err := NewTorus(fmt.Sprintf("%dx%dx%d", size.x, size.y, size.z), size.volume(), 0)
		if err != nil {
			t.Fatal(err)
		}
		nodes, busy := 1+random.IntN(min(size.volume(), 30)), random.Float64()/2
		for place := range size.volume() {
			torus.free.Put(place, random.Float64() > busy)
		}
		want := findByTrying(torus, nodes)
		if first, again := torus.find(nodes), torus.find(nodes); first != want || again != want {
			t.Fatalf("%d nodes among %x of %v: found %v and then %v, want %v", nodes, torus.free, size, first, again, want)
		}
		if want != (site{}) {
			found++
		}
	}
	if found < tries/4 || found > tries*3/4 {
		t.Errorf("%d of %d cases have a brick: they test too little", found, tries)
	}
}

func TestATorusMustFitItsMachine(t *testing.T) {
	for _, c := range []struct {
		dimensions string
		gain       float64
		want       string
	}{
		{"", 0, "three dimensions"}, {"4x4x4x4", 0, "three dimensions"}, {"0x8x8", 0, "three dimensions"},
		{"4x4x3", 0, "has 48 places, but the machine has 64 nodes"}, {"64x64x64", 0, "262144 places"}, {"4x4x4", 1, "not a share"},
	} {
		if _, err := NewTorus(c.dimensions, 64, c.gain); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q with gain %v: got the error %v, want %q", c.dimensions, c.gain, err, c.want)
		}
	}
}
