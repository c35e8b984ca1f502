package schema

import "cmp"

// A keyChange is a key that a statement adds.
type keyChange struct {
	Key
	optional bool // IF NOT EXISTS
	ofColumn bool // declared as an attribute of its column
}

// constraint takes a key or another constraint, if one is next. Their keywords are reserved, so no column is mistaken for one.
func (r *reader) constraint(a *alteration) bool {
	var key keyChange
	named := r.Accept("CONSTRAINT")
	if named {
		if key.optional = r.Accept("IF", "NOT", "EXISTS"); !r.seesAny("PRIMARY", "UNIQUE", "FOREIGN", "CHECK") {
			key.Name = r.name()
		}
	}
	switch {
	case r.AcceptAny("FOREIGN", "CHECK"), r.Accept("PERIOD", "FOR", "SYSTEM_TIME"):
		r.skipItem()
		return true
	case r.Accept("PERIOD", "FOR"), r.Accept("PERIOD", "IF", "NOT", "EXISTS", "FOR"):
		a.addPeriod.name = r.name()
		r.expect("(")
		a.addPeriod.start = r.name()
		r.expect(",")
		a.addPeriod.end = r.name()
		r.expect(")")
		return true
	case r.Accept("PRIMARY", "KEY"):
		key.Unique = true
		r.keyDefinition(&key)
		key.Name = primaryKey
	case r.Accept("UNIQUE"):
		key.Unique = true
		fallthrough
	case r.AcceptAny("FULLTEXT", "SPATIAL", "CLUSTERING"), r.seesAny("KEY", "INDEX"), r.acceptVectorKey():
		r.AcceptAny("KEY", "INDEX")
		r.keyDefinition(&key)
	default:
		if named {
			r.fail()
		}
		return named
	}
	a.addKeys = append(a.addKeys, key)
	return true
}

// acceptVectorKey tells MariaDB's VECTOR INDEX from a column called vector.
func (r *reader) acceptVectorKey() bool {
	return (r.sees("VECTOR", "INDEX") || r.sees("VECTOR", "KEY") || r.sees("VECTOR", "(")) && r.Accept("VECTOR")
}

func (r *reader) keyDefinition(key *keyChange) {
	key.optional = r.Accept("IF", "NOT", "EXISTS") || key.optional
	if !r.seesAny("(", "USING") {
		key.Name = cmp.Or(r.Next().Text, key.Name)
	}
	r.keyMethod(&key.Key)
	r.keyParts(&key.Key)
}

func (r *reader) keyMethod(key *Key) bool {
	if !r.AcceptAny("USING", "TYPE") {
		return false
	}
	key.Hash = r.Next().Is("HASH")
	return true
}

// keyParts takes the list in brackets, and the options after it, none of which bears on rows.
func (r *reader) keyParts(key *Key) {
	r.expect("(")
	for more := true; more; more = r.Accept(",") {
		var part KeyPart
		if r.Accept("(", "EXPRESSION", "AT") { // our own words
			part.place = r.number()
			r.expect(")")
		} else if r.sees("(") {
			r.group()
		} else if part.Column = r.name(); r.Accept("(") {
			part.Prefix = r.number()
			r.expect(")")
		}
		r.AcceptAny("ASC", "DESC")
		if key.withoutOverlaps = r.Accept("WITHOUT", "OVERLAPS"); !key.withoutOverlaps {
			key.Parts = append(key.Parts, part)
		}
	}
	r.expect(")")
	for !r.atItemEnd() {
		if !r.keyMethod(key) {
			r.item()
		}
	}
}
