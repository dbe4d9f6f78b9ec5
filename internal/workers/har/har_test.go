package har

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestChromiumsFile(t *testing.T) {
	j, err := Load("../../../examples/shop/journey.har")
	if err != nil {
		t.Fatal(err)
	}
	var labels []string
	for _, r := range j.Requests {
		labels = append(labels, r.Label)
	}
	want := "GET /, POST /login, POST /cart, POST /top-up, POST /gift-card, POST /checkout, POST /orders/41/review, POST /orders/1/cancel"
	if got := strings.Join(labels, ", "); got != want || j.Static != 3 {
		t.Errorf("got %s and %d static files", got, j.Static)
	}
}

func save(t *testing.T, text string) string {
	name := filepath.Join(t.TempDir(), "journey.har")
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return name
}

// recorded writes an entry. Headers are "Name: value", and those of the response start with "<".
func recorded(request, body, answer string, headers ...string) string {
	var e entry
	e.Request.Method, e.Request.URL, _ = strings.Cut(request, " ")
	e.Request.PostData.Text, e.Response.Status, e.Response.Content.Text = body, http.StatusOK, answer
	for _, header := range headers {
		list := &e.Request.Headers
		if header[0] == '<' {
			list, header = &e.Response.Headers, header[1:]
		}
		name, value, _ := strings.Cut(header, ": ")
		*list = append(*list, field{name, value})
	}
	text, _ := json.Marshal(e)
	return string(text)
}

func TestLiveValuesReplaceRecordedOnes(t *testing.T) {
	const form = "Content-Type: application/x-www-form-urlencoded"
	for name, c := range map[string]struct {
		first, second string
		answer        string // the live one to the first
		want          string
	}{
		"a signed cookie and a hidden field": {
			recorded("GET http://app.test/form", "", `<input type="hidden" value="old+field/1=" name="_token">`, "<Set-Cookie: sid=old-cookie"),
			recorded("POST http://app.test/save", "_token=old%2Bfield%2F1%3D&n=1", "", form, "Cookie: sid=old-cookie; theme=dark"),
			`<input name='_token' value='new+field/2='>`,
			"/save _token=new%2Bfield%2F2%3D&n=1 [sid=s%3Anew-session-0123456789.mac; theme=dark] []",
		},
		"an id, but not a quantity that equals it": {
			recorded("POST http://app.test/checkout", "", `{"id": 7}`),
			recorded("POST http://app.test/orders/7/pay?order_id=7&page=7", `{"quantity": 7, "orderId": 7}`, ""),
			`{"id": 12}`,
			`/orders/12/pay?order_id=12&page=7 {"quantity": 7, "orderId": 12} [sid=s%3Anew-session-0123456789.mac] []`,
		},
		"a bearer token that the browser left out": {
			recorded("POST http://app.test/login", "", `{"access_token": "old-bearer"}`),
			recorded("POST http://app.test/buy", "", ""),
			`{"access_token": "new-bearer"}`,
			"/buy  [sid=s%3Anew-session-0123456789.mac] [Bearer new-bearer]",
		},
		"a path that looks like another host": {
			recorded("GET http://app.test/", "", ""),
			recorded("POST http://app.test//other.test/x", "", "", "Host: other.test"),
			"",
			"//other.test/x  [sid=s%3Anew-session-0123456789.mac] []",
		},
	} {
		t.Run(name, func(t *testing.T) {
			var got string
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				got = fmt.Sprintf("%s %s %s %s", r.RequestURI, body, r.Header["Cookie"], r.Header["Authorization"])
				w.Header().Set("Set-Cookie", "sid=s%3Anew-session-0123456789.mac")
				fmt.Fprint(w, c.answer)
			}))
			defer server.Close()
			tracker := recorded("POST https://analytics.invalid/hit", "", "")
			j, err := Load(save(t, "\uFEFF"+`{"log": {"entries": [`+strings.Join([]string{c.first, tracker, tracker, tracker, c.second}, ",")+"]}}"))
			if err != nil {
				t.Fatal(err)
			}
			for i := range j.Requests {
				if _, err := j.Send(t.Context(), i, server.URL); err != nil {
					t.Fatal(err)
				}
				j.Follow(i)
			}
			if diff := cmp.Diff(c.want, got); diff != "" || j.Foreign != 3 {
				t.Errorf("%d requests to other hosts; (-want +got):\n%s", j.Foreign, diff)
			}
			if shown := j.Redactor().Replace("id = 'new-session-0123456789'"); shown != "id = '********'" {
				t.Errorf("the session's id is shown: %s", shown)
			}
		})
	}
}

func TestRefusedFiles(t *testing.T) {
	for text, want := range map[string]string{
		`{"log": {"entries": [{"request": {"url": "secret`: "is not a whole HAR file",
		`{"log": {"entries": [null]}}`:                     "is not a whole HAR file",
		`[]`:                                               "is not a whole HAR file",
		`{"log": {"entries": []}}`:                         "has no request",
		`{"log": {"entries": [{}]}}`:                       "entry 1 has no method",
	} {
		if _, err := Load(save(t, text)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
