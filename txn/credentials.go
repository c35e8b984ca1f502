package txn

import (
	"regexp"
	"slices"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/internal/sqltext"
)

var (
	// Statements that are withheld whatever follows.
	credentialStatements = [][]string{
		{"CREATE", "USER"}, {"CREATE", "OR", "REPLACE", "USER"}, {"ALTER", "USER"}, {"SET", "PASSWORD"},
		{"CREATE", "SERVER"}, {"CREATE", "OR", "REPLACE", "SERVER"}, {"ALTER", "SERVER"},
		{"CHANGE", "MASTER"}, {"CHANGE", "REPLICATION", "SOURCE"}, {"START", "SLAVE"}, {"START", "REPLICA"}, {"START", "GROUP_REPLICATION"},
	}
	// The server's tables of accounts, which DML can write to.
	credentialTables = []string{"user", "global_priv", "servers", "password_history", "slave_master_info"}
	// How the engines for remote tables (FEDERATED, Spider, CONNECT) take a password.
	remotePassword = regexp.MustCompile(`(?i)://[^/@\s]*:[^\s]*@|\b(password|pwd)\s*(=|["'])`)

	openingKeywords = []string{
		"CREATE", "ALTER", "OR", "REPLACE", "TEMPORARY", "TABLE", "PROCEDURE", "FUNCTION", "EVENT", "TRIGGER", "GRANT",
		"INSERT", "UPDATE", "DELETE",
	}
)

// CanCarryCredential reports whether a statement that is no DML would be withheld.
func CanCarryCredential(sql string) bool { return withheld(&Statement{SQL: sql}) != "" }

// withheld returns the stand-in for a statement that can carry a credential, or "".
func withheld(s *Statement) string {
	const mark = " <withheld>"
	sql := s.lexer()
	for _, keywords := range credentialStatements {
		if !s.DML && sql.Accept(keywords...) {
			return strings.Join(keywords, " ") + mark
		}
	}
	if !holdsCredential(s) {
		return ""
	}
	keywords := []string{sql.Next().Keyword()}
	for keywords[0] != "GRANT" && slices.Contains(openingKeywords, sql.Peek().Keyword()) {
		keywords = append(keywords, sql.Next().Keyword())
	}
	return strings.Join(keywords, " ") + mark
}

func holdsCredential(s *Statement) bool {
	if s.DML {
		database, table, _ := s.Target()
		return database == "mysql" && slices.Contains(credentialTables, table)
	}
	inOption := false // after a keyword whose string says how to reach a remote table
	for sql := s.lexer(); sql.Peek().Kind != sqltext.End; {
		if sql.Accept("SET", "PASSWORD", "FOR") {
			return true
		}
		switch token := sql.Next(); {
		case token.Is("IDENTIFIED") && sql.AcceptAny("BY", "WITH", "VIA"), token.Is("REMOTE_PASSWORD"):
			return true
		case token.Kind == sqltext.String && inOption && remotePassword.MatchString(token.Text):
			return true
		case !token.Is("="):
			inOption = token.Is("CONNECTION") || token.Is("OPTION_LIST") || token.Is("COMMENT")
		}
	}
	return false
}
