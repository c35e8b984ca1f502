package connect

// ValueOf converts a constant.
func ValueOf(c Converter, v *Value) ([]byte, *Subject, error) {
	f, err := c.compile(v, destination{"topic", "value"})
	return f.steps.run(nil, nil), f.subject, err
}
