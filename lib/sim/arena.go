package sim

// arena holds the encoded results that wait for their turn. Filling it in order misses the cache less than allocating
// each one.
type arena struct {
	sheets []sheet // Oldest first.
	blank  []byte  // What is left of the newest.
}

type sheet struct {
	memory []byte
	last   int64 // The highest place of a result on it.
}

const sheetSize, leastRoom = 64 << 10, 2 << 10

// room returns where the next text may go. The results before the first place have been written.
func (p *arena) room(first int64) []byte {
	if len(p.blank) < leastRoom {
		if len(p.sheets) > 0 && p.sheets[0].last < first {
			p.blank, p.sheets = p.sheets[0].memory, p.sheets[1:]
		} else {
			p.blank = make([]byte, sheetSize)
		}
		p.sheets = append(p.sheets, sheet{memory: p.blank})
	}
	return p.blank
}

// use notes that a result's text went into the room, or else was too long for it.
func (p *arena) use(size int, place int64) {
	newest := &p.sheets[len(p.sheets)-1]
	p.blank = p.blank[min(size, len(p.blank)):]
	newest.last = max(newest.last, place)
}
