package editflags

import (
	"bytes"
	"errors"
	"io"

	"github.com/jobtrace/jobtrace/cmd/internal/cli"
	"github.com/jobtrace/jobtrace/internal/edit/editor"
)

const maxKeyBytes = 1 << 16

type nameFlags struct {
	Anonymise bool     `aliases:"anonymize" help:"Replace every name with a pseudonym, and remove free text. Needs a key."`
	Key       string   `env:"TRACEDIT_KEY" placeholder:"SECRET" help:"The key of --anonymise. The same key gives the same pseudonyms."`
	KeyFile   string   `placeholder:"FILE" help:"Read that key from a file."`
	Reveal    []string `placeholder:"KIND" help:"Keep these names: cluster, partition, qos, node, feature, license, gres, site, or a field such as x_code."`
}

func (f *nameFlags) planNames(p *plan) {
	if !f.Anonymise {
		if f.KeyFile != "" || len(f.Reveal) > 0 {
			p.fail(cli.Usagef("--key-file and --reveal go with --anonymise, which is missing"))
		}
		return
	}
	key, err := f.key()
	p.fail(err)
	p.check("--reveal", editor.CheckRevealed(f.Reveal))
	p.add(editor.Anonymise(key, f.Reveal...))
}

func (f *nameFlags) key() ([]byte, error) {
	key := []byte(f.Key)
	if f.KeyFile != "" {
		file, _, err := cli.OpenFile(f.KeyFile)
		if err != nil {
			return nil, err
		}
		key, err = io.ReadAll(io.LimitReader(file, maxKeyBytes))
		if err := errors.Join(err, file.Close()); err != nil {
			return nil, err
		}
	}
	key = bytes.TrimRight(key, "\r\n")
	if len(key) == 0 {
		return nil, cli.Usagef("--anonymise needs a secret key: give --key-file FILE, --key SECRET or TRACEDIT_KEY")
	}
	return key, nil
}
