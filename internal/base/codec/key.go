package codec

import "encoding/binary"

// key is a member's name with its punctuation: ,"name":
// One of the usual length is compared and copied as two words.
type key struct {
	text         string
	words, masks [2]uint64
}

const shortKey = 16

func newKey(name string) key {
	k := key{text: `,"` + name + `":`}
	for i := range min(len(k.text), shortKey) {
		k.words[i/8] |= uint64(k.text[i]) << (i % 8 * 8)
		k.masks[i/8] |= 0xff << (i % 8 * 8)
	}
	return k
}

// beginsShort reports whether a short key begins a text that is no shorter than any of them.
func (k *key) beginsShort(text []byte) bool {
	return len(text) >= shortKey && len(k.text) <= shortKey &&
		(binary.LittleEndian.Uint64(text)&k.masks[0]^k.words[0])|(binary.LittleEndian.Uint64(text[8:])&k.masks[1]^k.words[1]) == 0
}

func (k *key) appendTo(out []byte) []byte {
	room := out[len(out):cap(out)]
	if len(room) < shortKey || len(k.text) > shortKey {
		return append(out, k.text...)
	}
	k.put(room)
	return out[:len(out)+len(k.text)]
}

func (k *key) put(room []byte) {
	binary.LittleEndian.PutUint64(room, k.words[0])
	binary.LittleEndian.PutUint64(room[8:], k.words[1])
}
