package acctdb

import (
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
)

// readLicenses reads the cluster's share of the licenses that the database serves, which slurm.conf does not list.
func (h *reader) readLicenses() error {
	const license, absolute = 1, 1 // A resource's type; its flag that makes the shares counts, not percentages.
	shares, err := h.table("clus_res_table")
	if number := serverError(err); number == errTableDenied || number == errColumnDenied {
		h.Remarks.Sayf("clus_res_table may not be read, so the trace lacks any licenses that the database serves")
		return nil
	} else if err != nil {
		return err
	}
	allowed := map[int64]int64{}
	err = h.scan(shares, []string{"res_id", "percent_allowed|allowed", "cluster", "deleted"}, "", func(c cells) error {
		if id, share := c.number(), count(c.number()); c.text() == h.Cluster && c.number() == 0 {
			allowed[id] = share
		}
		return nil
	})
	if err != nil || len(allowed) == 0 {
		return err
	}
	served, err := h.table("res_table")
	if err != nil {
		return err
	}
	return h.scan(served, strings.Fields("id name server count flags type deleted"), "ORDER BY id", func(c cells) error {
		share, hasShare := allowed[c.number()]
		name, total := c.text()+"@"+c.text(), count(c.number())
		if c.number()&absolute == 0 {
			share = total * share / 100
		}
		if hasShare && c.number() == license && c.number() == 0 {
			h.licenses = append(h.licenses, cluster.Resource{Name: name, Count: share})
		}
		return nil
	})
}

// addLicenses adds those that the settings do not have yet.
func addLicenses(settings *cluster.Settings, served []cluster.Resource) {
	known, _ := cluster.ParseResources(settings.Licenses) // Whoever schedules them reports a bad list.
	for _, license := range served {
		if !slices.ContainsFunc(known, func(other cluster.Resource) bool { return other.Name == license.Name }) {
			settings.Licenses = strings.TrimPrefix(settings.Licenses+","+license.String(), ",")
		}
	}
}
