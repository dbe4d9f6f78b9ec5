package program_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"al.essio.dev/pkg/shellescape"

	"racedemo/db/dbtest"
	"racedemo/internal/engine"
	"racedemo/internal/explore/schedule"
	"racedemo/internal/result"
	"racedemo/internal/syntax/race"
	"racedemo/internal/workers/program"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 2 && !strings.HasPrefix(os.Args[1], "-") {
		if err := subject(os.Args[1], os.Args[2:]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	os.Setenv("GORACE", "atexit_sleep_ms=0")
	dbtest.Main(m)
}

const shop = `-- @setup
CREATE TABLE products (id int PRIMARY KEY, stock int NOT NULL);
CREATE TABLE orders (id serial PRIMARY KEY, note text);
CREATE TABLE keys (n int PRIMARY KEY);
CREATE SEQUENCE cached CACHE 20;
CREATE TABLE log (n int);
CREATE TABLE claims (n int UNIQUE DEFERRABLE INITIALLY DEFERRED);
INSERT INTO products VALUES (1, 1);
-- @never oversold
SELECT count(*) FROM orders HAVING count(*) > 1;
`

func do(args ...string) program.Spec {
	return program.Spec{Commands: [][]string{append([]string{os.Args[0], "do"}, args...)}}
}

func pair(first, second string) program.Spec {
	return program.Spec{Commands: slices.Concat(do(first).Commands, do(second).Commands)}
}

func served(act string, args ...string) program.Spec {
	return program.Spec{
		Serve:    shellescape.QuoteCommand(append([]string{os.Args[0], "serve"}, args...)),
		Commands: [][]string{{os.Args[0], "get", "$RACEDEMO_URL/" + act}},
	}
}

// try fills in a request, for the shop with more lines after it.
func try(t *testing.T, request engine.Request, more string) (result.Result, error) {
	t.Helper()
	found, err := report(t, request, more)
	if err != nil {
		return result.Result{}, err
	}
	return found.Results[0], nil
}

func report(t *testing.T, request engine.Request, more string) (result.Report, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "shop.sql")
	if err := os.WriteFile(path, []byte(shop+more), 0o600); err != nil {
		t.Fatal(err)
	}
	var err error
	if request.File, err = race.Load(path); err != nil {
		t.Fatal(err)
	}
	job, err := engine.New(request)
	if err != nil {
		return result.Report{}, err
	}
	return job.Run(t.Context(), dbtest.Server(t))
}

// want checks a verdict, and that its reason or first violation has some text in it.
func want(t *testing.T, request engine.Request, more string, verdict result.Verdict, text string) result.Result {
	t.Helper()
	found, err := try(t, request, more)
	if err != nil {
		t.Fatal(err)
	}
	why := found.Reason
	if len(found.Violations) > 0 {
		why = found.Violations[0].Text + "\n" + found.Violations[0].Output
	}
	if found.Verdict != verdict || !strings.Contains(why, text) {
		t.Fatalf("got %s (%s), want %s (%s); %+v", found.Verdict, why, verdict, text, found.Coverage)
	}
	return found
}

func check(spec program.Spec) engine.Request {
	return engine.Request{Mode: result.Check, Program: spec, Timeout: 3 * time.Minute}
}

func TestVerdicts(t *testing.T) {
	const serializable = "options=-c%20default_transaction_isolation%3Dserializable"
	for name, c := range map[string]struct {
		spec    program.Spec
		verdict result.Verdict
		text    string
	}{
		"naive":                        {do("naive"), result.Broken, "oversold"},
		"row lock":                     {do("locked"), result.Safe, ""},
		"table lock":                   {do("table"), result.Safe, ""},
		"deadlock":                     {do("deadlock"), result.Broken, "ERROR: deadlock detected"},
		"extended protocol":            {do("extended"), result.Broken, "oversold"},
		"simple protocol":              {do("simple"), result.Broken, "oversold"},
		"old snapshot, prepared":       {do("claim"), result.Broken, "oversold"},
		"old snapshot, simple":         {do("claim-simple"), result.Broken, "oversold"},
		"commit that fails":            {do("deferred"), result.Broken, "ERROR: duplicate key"},
		"polls, unlocks by exit":       {do("poll"), result.Safe, ""},
		"has a time limit":             {do("impatient"), result.Inconclusive, "time limit of its own"},
		"gives up polling":             {do("give-up"), result.Broken, "oversold"},
		"exits in a transaction":       {do("abandon"), result.Safe, ""},
		"level set at start-up":        {do("naive", serializable), result.Broken, "40001"},
		"retries":                      {do("retry", serializable), result.Safe, ""},
		"changes the schema":           {do("create"), result.Broken, "already exists"},
		"several statements":           {do("several"), result.Broken, "oversold"},
		"pipeline":                     {do("batch"), result.Broken, "oversold"},
		"several, under a lock":        {do("several-locked"), result.Safe, ""},
		"BEGIN with the statement":     {do("claim-batch"), result.Broken, "oversold"},
		"temporary function":           {do("function"), result.Broken, "oversold"},
		"served, pool left dirty":      {served("dirty", "plain"), result.Safe, ""},
		"copy":                         {do("copy"), result.Safe, ""},
		"two connections":              {do("both"), result.Safe, ""},
		"only housekeeping":            {do("ping"), result.Inconclusive, "sent no statement"},
		"two reads, then naive":        {do("both-naive"), result.Broken, "oversold"},
		"polls with the time":          {do("lease"), result.Safe, ""},
		"reads after its error":        {do("error-page"), result.Broken, "after the error: duplicate key"},
		"served, two reads":            {served("both-naive", "plain", "pool_max_conns=6"), result.Broken, "oversold"},
		"served, transaction lent":     {served("transaction", "lends"), result.Inconclusive, "returns a connection to its pool"},
		"served, lock lent":            {served("lock", "lends"), result.Inconclusive, "returns a connection to its pool"},
		"served naive":                 {served("naive", "plain"), result.Broken, "oversold"},
		"served, slow to be ready":     {served("naive", "slow"), result.Broken, "oversold"},
		"served row lock":              {served("locked", "plain", "pool_min_conns=4"), result.Safe, ""},
		"served table lock":            {served("table", "plain"), result.Safe, ""},
		"served retries":               {served("retry", "plain", serializable), result.Safe, ""},
		"served and restarted":         {served("rows", "plain"), result.Safe, ""},
		"served one at a time":         {served("locked", "single"), result.Inconclusive, "one request at a time"},
		"served by a pool of one":      {served("locked", "plain", "pool_max_conns=1"), result.Inconclusive, "one request at a time"},
		"served, two connections":      {served("both", "plain"), result.Safe, ""},
		"two writes in either order":   {do("either-order"), result.Broken, "oversold"},
		"a chain beside a read":        {served("chain", "plain"), result.Broken, "oversold"},
		"waits for its own lock":       {do("second-connection"), result.Broken, "waits for ever"},
		"served, SQL after the answer": {served("after", "plain"), result.Broken, "oversold"},
		"listens, then looks":          {pair("listen-first", "notify"), result.Safe, ""},
		"served, background job":       {served("background", "plain"), result.Inconclusive, "background job"},
		"served, transaction left":     {served("abandon", "plain"), result.Inconclusive, "leaves a transaction open"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			want(t, check(c.spec), "", c.verdict, c.text)
		})
	}
}

func TestTimelineShowsValuesAndHidesHousekeeping(t *testing.T) {
	for isolation, opening := range map[result.Isolation][]string{
		result.ReadCommitted:  {"begin"},
		result.RepeatableRead: {"begin", "SELECT 1"}, // it fixes the snapshot
	} {
		request := engine.Request{Mode: result.Replay, Program: do("naive"), Isolations: []result.Isolation{isolation}}
		steps := want(t, request, "", result.Held, "").Steps
		sent := append(opening, "SELECT stock FROM products WHERE id = 1", "UPDATE products SET stock = stock - 1")
		if !slices.EqualFunc(steps[:len(sent)], sent, func(step result.Step, sql string) bool { return step.SQL == sql }) {
			t.Fatalf("%s: got %+v, want %q", isolation, steps, sent)
		}
		if cell := steps[len(opening)].Rows[0][0]; cell.Name != "stock" || cell.Text != "1" {
			t.Errorf("%s: read %+v", isolation, cell)
		}
	}
}

func TestReplayRepeatsAHeldCommit(t *testing.T) {
	marks, err := schedule.Parse(want(t, check(do("simple")), "", result.Broken, "").Schedule)
	if err != nil {
		t.Fatal(err)
	}
	want(t, engine.Request{Mode: result.Replay, Program: do("extended"), Schedule: marks}, "", result.Broken, "oversold")
}

func TestReplayRepeatsTheOrderOfConcurrentStatements(t *testing.T) {
	t.Parallel()
	for text, verdict := range map[string]result.Verdict{"1,2,2,2": result.Held, "1:2,2,2,2": result.Broken} {
		marks, err := schedule.Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		found := want(t, engine.Request{Mode: result.Replay, Program: do("either-order"), Schedule: marks}, "", verdict, "")
		if !strings.HasPrefix(found.Schedule, text) {
			t.Errorf("%s became %s", text, found.Schedule)
		}
	}
}

func TestPlainMarkCoversAWholeString(t *testing.T) {
	t.Parallel()
	for text, verdict := range map[string]result.Verdict{"1,2": result.Held, "1h,2h": result.Broken} {
		marks, err := schedule.Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		want(t, engine.Request{Mode: result.Replay, Program: do("several"), Schedule: marks}, "", verdict, "")
	}
}

func TestLockHolderIsNotStarvedByAPoller(t *testing.T) {
	t.Parallel()
	request := engine.Request{Mode: result.Replay, Program: do("patient"), Schedule: schedule.Schedule{{Worker: 2}}}
	want(t, request, "", result.Held, "")
}

func TestLostWakeUp(t *testing.T) {
	t.Parallel()
	request := check(pair("listen-last", "notify"))
	request.Timeout = 12 * time.Second
	want(t, request, "", result.Broken, "waits for ever on channel work")
}

func TestWorkersTakeCommandsInTurn(t *testing.T) {
	spec := pair("locked", "restock")
	found := want(t, engine.Request{Mode: result.Replay, Program: spec, Workers: []int{3}}, "", result.Broken, "oversold")
	if !slices.Equal(found.Names, []string{"locked 1", "restock 2", "locked 3"}) {
		t.Errorf("got %q", found.Names)
	}
}

func TestCrashReleasesLocks(t *testing.T) {
	if found := want(t, check(do("locked")), "-- @crash\n", result.Safe, ""); found.Crashes == 0 {
		t.Error("no worker was killed")
	}
}

func TestFreeRun(t *testing.T) {
	for _, spec := range []program.Spec{do("locked"), served("locked", "plain")} {
		request := engine.Request{Mode: result.Run, Program: spec, Workers: []int{12}}
		found := want(t, request, "-- @show\nSELECT id FROM orders;\n", result.Held, "")
		if found.Show[0].Text != "1" {
			t.Errorf("the run alone has left its mark: %v", found.Show)
		}
	}
}

func TestPortThatIsNotTold(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	port := strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	spec := served("", "hidden")
	spec.Commands[0][2] = "http://127.0.0.1:" + port + "/locked"
	if _, err := try(t, check(spec), ""); err == nil || !strings.Contains(err.Error(), "is in use") {
		t.Errorf("got %v", err)
	}
	listener.Close()
	t.Setenv("HIDDEN_PORT", port)
	spec.Commands[0][2] = "locked"
	want(t, check(spec), "-- @never the start-up's row is lost\nSELECT FROM log HAVING count(*) <> 1;\n", result.Safe, "")
}

func TestPrepare(t *testing.T) {
	spec := do("naive")
	spec.Prepare = shellescape.QuoteCommand(do("migrate").Commands[0])
	want(t, check(spec), "-- @show\nSELECT count(*) FROM migrated;\n", result.Broken, "oversold")
}

func TestDifferentStatements(t *testing.T) {
	t.Setenv("MARKER", filepath.Join(t.TempDir(), "ran"))
	want(t, check(do("fickle")), "", result.Inconclusive, "once went on to SELECT log, and once to its end")
}

func TestNotes(t *testing.T) {
	for act, text := range map[string]string{"swallow": "still exited with 0", "lease": "The program polls", "slots": ""} {
		found, err := report(t, check(do(act)), "")
		if err != nil {
			t.Fatal(err)
		}
		if notes := strings.Join(found.Notes, "\n"); !strings.Contains(notes, text) || text == "" && notes != "" {
			t.Errorf("%s: got %q, want %q", act, notes, text)
		}
	}
}

func TestEffectsAndParams(t *testing.T) {
	t.Parallel()
	const rule = "-- @param kind 'welcome'\n-- @never mailed twice\nSELECT FROM effects WHERE name = 'welcome mail' HAVING count(*) > 1;\n"
	found := want(t, check(do("mail")), rule, result.Broken, "mailed twice")
	if notes := found.Steps[0].Notes; len(notes) != 1 || notes[0].Text != "effect: welcome mail" {
		t.Errorf("after the first read: %+v", notes)
	}
}

func TestOKExit(t *testing.T) {
	t.Parallel()
	spec := do("error-page")
	spec.OKExits = []int{3, 1}
	want(t, check(spec), "", result.Safe, "")
	spec.Commands = do("fail").Commands
	if _, err := try(t, check(spec), ""); err == nil || !strings.Contains(err.Error(), "exits with 1 even when run alone") {
		t.Errorf("got %v", err)
	}
}

func TestRewrite(t *testing.T) {
	t.Parallel()
	spec := do("naive")
	spec.Rewrite = strings.NewReplacer("WHERE id = $1 ", "WHERE id = $1 FOR UPDATE").Replace
	want(t, check(spec), "", result.Safe, "")
}

func TestSlowExitIsPointedOut(t *testing.T) {
	t.Parallel()
	found, err := report(t, engine.Request{Mode: result.Replay, Program: do("linger"), Workers: []int{1}}, "")
	if err != nil || !strings.Contains(strings.Join(found.Notes, "\n"), "leave a pool open") {
		t.Errorf("got %q, %v", found.Notes, err)
	}
}

func TestStall(t *testing.T) {
	request := check(do("hang"))
	request.Timeout = 4 * time.Second
	want(t, request, "", result.Inconclusive, "stalled on something outside the database")
}

func TestFailureAloneIsAnError(t *testing.T) {
	for act, text := range map[string]string{
		"fail": "| cannot use postgresql://racedemo:********@127.0.0.1",
		"typo": "exited with 0 when run alone as worker 1, but its last statement failed",
		"drop": "racedemo refuses DROP DATABASE",
	} {
		if _, err := try(t, check(do(act)), ""); err == nil || !strings.Contains(err.Error(), "when run alone") || !strings.Contains(err.Error(), text) {
			t.Errorf("%s: got %v", act, err)
		}
	}
}

func TestRequestsShareAPoolThatRunsOut(t *testing.T) {
	t.Parallel()
	request := engine.Request{Mode: result.Replay, Program: served("reads-locked", "plain", "pool_max_conns=4")}
	found, err := report(t, request, "")
	if err != nil || found.Results[0].Verdict != result.Held || !strings.Contains(strings.Join(found.Notes, "\n"), "pool ran out") {
		t.Errorf("got %+v, %v", found, err)
	}
}
