package serverlog

import (
	"bytes"
	"compress/gzip"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// The logs in testdata were written by real servers: see record.sh.
func recorded(t testing.TB, name string) string {
	text, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func transactions(t testing.TB, log string, number int) []Transaction {
	t.Helper()
	survey, err := Find(t.Context(), strings.NewReader(log), number)
	if err != nil {
		t.Fatal(err)
	}
	found, err := Transactions(t.Context(), strings.NewReader(log), survey.Chosen)
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func statements(found []Transaction) (all [][]string) {
	for _, t := range found {
		all = append(all, t.Statements)
	}
	return all
}

func transfer(id, from, to string) []string {
	return []string{
		"BEGIN",
		"INSERT INTO transfers (memo) VALUES ('rent') RETURNING id",
		"INSERT INTO entries (transfer_id, amount) VALUES ('" + id + "', '10')",
		"UPDATE accounts SET balance = balance + '-10' WHERE id = '" + from + "'",
		"UPDATE accounts SET balance = balance + '10' WHERE id = '" + to + "'",
		"COMMIT",
	}
}

func signUp(name string) []string {
	return []string{
		"BEGIN",
		"SELECT 1 AS one FROM users WHERE email = 'o''hara@example.com' LIMIT '1'",
		"INSERT INTO users (email, name) VALUES ('o''hara@example.com', " + name + ")",
		"COMMIT",
	}
}

func goOffCall(id string) []string {
	return []string{
		"BEGIN ISOLATION LEVEL SERIALIZABLE",
		"SELECT count(*) FROM doctors WHERE on_call",
		"UPDATE doctors SET on_call = 'f' WHERE id = '" + id + "'",
		"COMMIT",
	}
}

func TestEveryFormatGivesTheSameTransactions(t *testing.T) {
	want := [][][]string{
		{signUp("NULL"), signUp("E'line one\n-- @crash\n\\\\i :x, $2 = \"é\"'")},
		{goOffCall("2"), goOffCall("1")},
		{transfer("41", "1", "2"), transfer("42", "2", "1")},
	}
	logs := map[string]string{}
	for _, name := range []string{"debian.log", "debian.csv", "debian.json", "rds-durations.log", "session-verbose.log"} {
		logs[name] = recorded(t, name)
		logs[name+" from Windows"] = "\ufeff" + strings.ReplaceAll(logs[name], "\n", "\r\n")
		logs[name+" cut at both ends"] = logs[name][20 : len(logs[name])-20]
	}
	var zipped bytes.Buffer
	zip := gzip.NewWriter(&zipped)
	if _, err := zip.Write([]byte(logs["debian.log"])); err != nil || zip.Close() != nil {
		t.Fatal(err)
	}
	logs["gzip"] = zipped.String()
	logs["docker compose"] = "db-1  | " + strings.ReplaceAll(logs["debian.log"], "\n", "\ndb-1  | ")
	for name, log := range logs {
		for i := range want {
			found := transactions(t, log, i+1)
			if difference := cmp.Diff(want[i], statements(found)); difference != "" {
				t.Errorf("%s, incident %d:\n%s", name, i+1, difference)
			}
			if slices.ContainsFunc(found, func(t Transaction) bool { return t.NoStart }) {
				t.Errorf("%s, incident %d: statements are said to be missing", name, i+1)
			}
		}
	}
}

func TestALogThatLacksStatementsSaysSo(t *testing.T) {
	waiting := []string{"BEGIN", "UPDATE accounts SET balance = balance + $1 WHERE id = $2", "COMMIT"}
	full := recorded(t, "debian.log")
	for name, c := range map[string]struct {
		log  string
		want []string
	}{
		"default settings": {recorded(t, "default.log"), waiting},
		"writes only":      {recorded(t, "writes-only.log"), transfer("41", "1", "2")},
		"rotated":          {full[strings.LastIndex(full, "INSERT INTO entries"):], slices.Delete(transfer("41", "1", "2"), 1, 4)},
	} {
		found := transactions(t, c.log, 0)
		if len(found) != 2 || !found[0].NoStart || !found[1].NoStart {
			t.Fatalf("%s: %+v", name, found)
		}
		if got := found[0].Statements; !slices.Equal(got[max(1, len(got)-len(c.want)+1):], c.want[1:]) {
			t.Errorf("%s: %q", name, got)
		}
	}
}

// padded has other backends' statements in the middle of the deadlock's transactions.
func padded(t testing.TB, size int) string {
	const noise = "2027-01-04 17:47:16.900 UTC [77] app@postgres LOG:  statement: SELECT * FROM sessions WHERE token = 'abcdefghijklmnopqrstuvwxyz'\n"
	log := recorded(t, "debian.log")
	at := strings.LastIndex(log[:strings.Index(log, "UPDATE accounts")], "\n") + 1
	return log[:at] + strings.Repeat(noise, size/len(noise)) + log[at:]
}

func TestATransactionMayBeginFarBack(t *testing.T) {
	if got := transactions(t, padded(t, bytesBefore+1<<16), 0)[0].Statements; !slices.Equal(got, transfer("41", "1", "2")) {
		t.Error(got)
	}
}

func BenchmarkALargeLog(b *testing.B) {
	log := padded(b, 256<<20)
	b.SetBytes(int64(len(log)))
	for b.Loop() {
		if got := transactions(b, log, 0)[0].Statements; !slices.Equal(got, transfer("41", "1", "2")) {
			b.Fatal(got)
		}
	}
}

func TestALogWithNoIncident(t *testing.T) {
	for log, want := range map[string]string{
		"":                  "no message of a PostgreSQL server",
		"GET / 200\n\x00\n": "no message of a PostgreSQL server",
		"[1] ERROR:  syntax error at or near \"x\"\n[1] STATEMENT:  x\n": "no deadlock",
	} {
		if _, err := Find(t.Context(), strings.NewReader(log), 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", log, err)
		}
	}
}
