package codec

import (
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf8"
)

// ErrCutShort is the error for JSON that ends too early.
var ErrCutShort = errors.New("the record is cut short")

var errNotUTF8 = errors.New("the text is not UTF-8; save the file as UTF-8")

// scanner steps through one JSON text. Common tokens are read here; the rare
// ones, such as escapes and nested unknown values, are left to encoding/json.
type scanner struct {
	text []byte
	pos  int
}

// peek skips white space and returns the next byte, or 0 at the end.
func (s *scanner) peek() byte {
	for ; s.pos < len(s.text); s.pos++ {
		if c := s.text[s.pos]; c > ' ' || c != ' ' && c != '\t' && c != '\r' && c != '\n' {
			return c
		}
	}
	return 0
}

func (s *scanner) take(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.pos++
	return true
}

func (s *scanner) takeWord(word string) bool {
	if len(s.text)-s.pos < len(word) || string(s.text[s.pos:s.pos+len(word)]) != word {
		return false
	}
	s.pos += len(word)
	return true
}

func (s *scanner) expected(what string) error {
	if s.pos >= len(s.text) {
		return ErrCutShort
	}
	return fmt.Errorf("not valid JSON: expected %s at column %d, found %.12q", what, s.pos+1, s.text[s.pos:])
}

// plain marks the bytes that stand for themselves inside a JSON string.
var plain = func() (table [256]bool) {
	for c := ' '; c < utf8.RuneSelf; c++ {
		table[c] = c != '"' && c != '\\'
	}
	return table
}()

// quoted reads the string at pos. The result may share the text's memory.
func (s *scanner) quoted() ([]byte, error) {
	text, start := s.text, s.pos+1
	end := start
	for end < len(text) && plain[text[end]] {
		end++
	}
	if end < len(text) && text[end] == '"' {
		s.pos = end + 1
		return text[start:end], nil
	}
	raw, err := s.raw()
	if err != nil {
		return nil, err
	}
	var unquoted string
	err = json.Unmarshal(raw, &unquoted)
	return []byte(unquoted), err
}

// memberName reads a name and its colon.
func (s *scanner) memberName() ([]byte, error) {
	if s.peek() != '"' {
		return nil, s.expected("a name in double quotes")
	}
	name, err := s.quoted()
	if err == nil && !s.take(':') {
		err = s.expected("a colon")
	}
	return name, err
}

// natural reads plain digits, or leaves anything else where it is.
func (s *scanner) natural() (n int64, ok bool) {
	const maxDigits = 18
	text, end := s.text, s.pos
	for ; end < len(text) && text[end]-'0' <= 9; end++ {
		n = n*10 + int64(text[end]-'0')
	}
	digits := end - s.pos
	if digits == 0 || digits > maxDigits || digits > 1 && text[s.pos] == '0' ||
		end < len(text) && (text[end] == '.' || text[end]|0x20 == 'e') {
		return 0, false
	}
	s.pos = end
	return n, true
}

// raw reads any value and returns its text, checked.
func (s *scanner) raw() ([]byte, error) {
	s.peek()
	start := s.pos
	if _, ok := s.natural(); ok {
		return s.text[start:s.pos], nil
	}
	if !s.skip() {
		return nil, ErrCutShort
	}
	value := s.text[start:s.pos]
	if !utf8.Valid(value) {
		return nil, errNotUTF8
	}
	if !json.Valid(value) {
		s.pos = start
		return nil, s.expected("a value")
	}
	return value, nil
}

// skip passes over a value without checking it, and reports whether it was closed.
func (s *scanner) skip() bool {
	for depth := 0; s.pos < len(s.text); s.pos++ {
		switch s.text[s.pos] {
		case '"':
			for s.pos++; s.pos < len(s.text) && s.text[s.pos] != '"'; s.pos++ {
				if s.text[s.pos] == '\\' {
					s.pos++
				}
			}
			if s.pos < len(s.text) && depth == 0 {
				s.pos++
				return true
			}
		case '{', '[':
			depth++
		case '}', ']':
			if depth == 0 {
				return true
			}
			depth--
			if depth == 0 {
				s.pos++
				return true
			}
		case ',', ' ', '\t', '\r', '\n':
			if depth == 0 {
				return true
			}
		}
	}
	s.pos = len(s.text)
	return false
}

// TypeOf returns the "type" member of a JSON object, or "" where it has none.
// Text that is not valid is left for decoding to refuse.
func TypeOf(object []byte) (string, error) {
	s := scanner{text: object}
	for more := s.take('{'); more; more = s.take(',') {
		name, err := s.memberName()
		if err != nil {
			break
		}
		s.peek()
		if string(name) != "type" {
			s.skip()
			continue
		}
		if s.takeWord("null") {
			continue
		}
		if s.peek() != '"' {
			return "", fmt.Errorf("type: %w", s.expected("a string"))
		}
		recordType, err := s.quoted()
		if string(recordType) == "job" {
			return "job", err // Spares the commonest type an allocation.
		}
		return string(recordType), err
	}
	return "", nil
}
