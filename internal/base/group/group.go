// Package group sorts items into groups by a key.
package group

// By returns the items that share each key. The groups come in the order of their first items, so that nothing
// depends on the order of a map.
func By[T any, K comparable](items []T, key func(T) K) (groups [][]T) {
	places := map[K]int{}
	for _, item := range items {
		k := key(item)
		place, known := places[k]
		if !known {
			place = len(groups)
			places[k] = place
			groups = append(groups, nil)
		}
		groups[place] = append(groups[place], item)
	}
	return groups
}
