package config

// Parse reads a whole config. Its error has a line for each mistake, which starts with name, the
// line and the key; errors.As finds the first *Mistake.
func Parse(name string, data []byte) (Config, error) {
	return (&reader{file: name}).read(data)
}

// ParsePartial is Parse for a caller that runs nothing, and so needs neither service.start nor
// target. Services then has one entry at least, unless Target is set.
func ParsePartial(name string, data []byte) (Config, error) {
	return (&reader{file: name, partial: true}).read(data)
}

// DefaultPolicy is the policy of a config that sets none of it.
func DefaultPolicy() Policy {
	return readPolicy(value{reader: &reader{}}.section())
}

func (r *reader) top(data []byte) *section {
	root := value{reader: r}
	if node := r.load(data); node != nil {
		root = root.holding(node)
		root.line = node.Line
	}
	return root.section()
}

func (r *reader) read(data []byte) (Config, error) {
	top := r.top(data)
	var c Config
	c.Services, c.Target = readSides(top)
	c.Policy = readPolicy(top)
	if c.Target != nil && c.Auth.SignUp != nil {
		top.get("auth").failf("signup cannot be used with target, since loadgate never makes users on a deployed service; log in as one that exists")
	}
	c.Warnings = r.warnings
	if err := r.finish(); err != nil {
		return Config{}, err
	}
	return c, nil
}
