package reference

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
)

// comments holds the text of doc comments, under "Type" and "Type.Field".
type comments map[string]string

func readComments(root string, folders ...string) (comments, error) {
	found := comments{}
	for _, folder := range folders {
		paths, err := filepath.Glob(filepath.Join(root, folder, "*.go"))
		if err != nil {
			return nil, err
		}
		for _, path := range paths {
			file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
			if err != nil {
				return nil, err
			}
			for _, declaration := range file.Decls {
				found.add(declaration)
			}
		}
	}
	return found, nil
}

func (c comments) add(declaration ast.Decl) {
	general, ok := declaration.(*ast.GenDecl)
	if !ok || general.Tok != token.TYPE {
		return
	}
	spec := general.Specs[0].(*ast.TypeSpec)
	structure, ok := spec.Type.(*ast.StructType)
	if !ok {
		return
	}
	c[spec.Name.Name] = general.Doc.Text()
	for _, field := range structure.Fields.List {
		for _, name := range field.Names {
			c[spec.Name.Name+"."+name.Name] = field.Doc.Text() + " " + field.Comment.Text()
		}
	}
}

// ofType returns a struct's comment, with the record's name for its subject.
func (c comments) ofType(of reflect.Type, subject string) string {
	return subject + " " + respell(strings.TrimPrefix(c[of.Name()], of.Name()), of, false)
}

// ofField returns a field's comment, without the Go name that opens it.
func (c comments) ofField(of reflect.Type, field reflect.StructField) string {
	text, opensWithName := strings.CutPrefix(strings.TrimSpace(c[of.Name()+"."+field.Name]), field.Name+" ")
	if opensWithName && !strings.HasPrefix(text, "and ") {
		text = linkingVerb.ReplaceAllString(text, "")
		if first, _, _ := strings.Cut(text, " "); !strings.Contains(first, "_") {
			text = strings.ToUpper(text[:1]) + text[1:]
		}
		return respell(text, of, true)
	}
	return respell(c[of.Name()+"."+field.Name], of, true)
}

var (
	linkingVerb = regexp.MustCompile(`^(is|are|means that) `)
	goName      = regexp.MustCompile(`(^|[.:] )?\b[A-Z]\w*`)
)

// respell puts the names that a trace has for a struct's fields in place of Go's.
// A single word that opens a sentence is left alone, and so is an abbreviation: both are more likely plain English.
func respell(text string, of reflect.Type, opensSentence bool) string {
	text = strings.Join(strings.Fields(text), " ")
	var out strings.Builder
	end := 0
	for _, at := range goName.FindAllStringSubmatchIndex(text, -1) {
		start := max(at[0], at[3])
		word := text[start:at[1]]
		field, isField := of.FieldByName(word)
		name := jsonName(field)
		opens := at[2] >= 0 && (opensSentence || start > 0)
		isEnglish := !strings.Contains(name, "_") && (opens || word[1:] != strings.ToLower(word[1:]))
		isSyntax := strings.HasSuffix(text[:start], "=") || strings.HasPrefix(text[at[1]:], "=")
		if isField && name != "" && !isEnglish && !isSyntax {
			out.WriteString(text[end:start] + "`" + name + "`")
			end = at[1]
		}
	}
	return out.String() + text[end:]
}
