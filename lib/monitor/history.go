package monitor

const maxMoments = 400

type moment struct {
	Time     int64 `json:"time"`
	UsedCPUs int64 `json:"used_cpus"`
	Pending  int64 `json:"pending"`
}

// peak is the highest value so far, and when it was first reached.
type peak struct {
	Value int64 `json:"value"`
	Time  int64 `json:"time"`
}

func (p *peak) raise(value, now int64) {
	if value > p.Value {
		*p = peak{value, now}
	}
}

type peaks struct {
	UsedCPUs peak `json:"used_cpus"`
	Pending  peak `json:"pending"`
}

// history is a bounded series of moments, whose spacing doubles as the run goes on. Its peaks are
// those of every second.
type history struct {
	moments []moment
	spacing int64
	peaks   peaks
}

func (h *history) add(now int64, total *group) {
	h.peaks.UsedCPUs.raise(total.UsedCPUs, now)
	h.peaks.Pending.raise(total.Pending, now)
	if last := len(h.moments) - 1; last >= 0 && now < h.moments[last].Time+h.spacing {
		return
	}
	if len(h.moments) == maxMoments {
		for i := range maxMoments / 2 {
			h.moments[i] = h.moments[2*i]
		}
		h.moments = h.moments[:maxMoments/2]
		h.spacing = 2 * (now - h.moments[0].Time) / maxMoments
	}
	h.moments = append(h.moments, moment{now, total.UsedCPUs, total.Pending})
}
