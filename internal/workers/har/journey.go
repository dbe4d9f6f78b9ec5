package har

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
)

// Journey is the recorded requests to one application, in order. It sends each
// with the cookies, tokens and ids that the application gave to those before it,
// in place of the recorded ones, which belong to another database.
type Journey struct {
	File     string
	Host     string // the application's, when it was recorded
	Requests []*Request
	// Static and Foreign count the entries that were left out: files, and requests to other hosts.
	Static, Foreign int

	mutex   sync.Mutex
	live    map[int]answer // of the requests that have led to the present state
	latest  map[int]answer // of each request, when it was last sent
	secrets map[string]bool
}

// Restart forgets the answers, for a database that is back at its start.
func (j *Journey) Restart() {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	clear(j.live)
}

// Follow has later requests go on from the last answer to request i.
func (j *Journey) Follow(i int) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	if a, sent := j.latest[i]; sent {
		j.live[i] = a
	}
}

// Departs says how the last answer to request i differs from the recorded one,
// if it does in a way that suggests an expired login or missing data.
func (j *Journey) Departs(i int) string {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	got, want := j.latest[i], j.Requests[i].recorded
	// A recorded 304 was a 200 that the browser had cached, and a 0 was never answered.
	cached := want.status == http.StatusNotModified || want.status == 0
	place := func(a answer) string { return strings.Join(wordsOnly(strings.Split(a.location, "/")), "/") }
	switch {
	case cached && got.status >= http.StatusBadRequest, !cached && got.status/100 != want.status/100:
		return fmt.Sprintf("it gets HTTP %d, and got %d when it was recorded", got.status, want.status)
	case got.status/100 == 3 && place(got) != place(want):
		return fmt.Sprintf("it is redirected to %s, unlike when it was recorded", tokenInPath.ReplaceAllStringFunc(got.location, hideToken))
	}
	return ""
}

// client takes no proxy from the environment and follows no redirect, so a
// request can go nowhere but to the address that it is given.
var client = http.Client{
	Transport:     &http.Transport{DisableKeepAlives: true},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// Send sends request i to the application at base, and gives the answer's status.
func (j *Journey) Send(ctx context.Context, i int, base string) (int, error) {
	const maxBody = 8 << 20
	request, err := j.build(ctx, i, base)
	if err != nil {
		return 0, err
	}
	response, err := client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return 0, failure.Err // without the URL, which may hold a token
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxBody))
	if err == nil {
		_, err = io.Copy(io.Discard, response.Body)
	}
	a := readAnswer(response.StatusCode, response.Header, body)
	j.mutex.Lock()
	defer j.mutex.Unlock()
	j.latest[i] = a
	j.keepSecrets(a.values)
	return a.status, err
}

// unsent lists the headers that are about the recorded connection, or the browser's cache.
var unsent = []string{
	"Host", "Connection", "Keep-Alive", "Proxy-Connection", "Proxy-Authorization", "Te", "Transfer-Encoding", "Upgrade", "Expect",
	"Content-Length", "Accept-Encoding", "If-None-Match", "If-Modified-Since", "Cookie",
}

func (j *Journey) build(ctx context.Context, i int, base string) (*http.Request, error) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	r, known := j.Requests[i], j.known(i)
	request, err := http.NewRequestWithContext(ctx, r.method, base, strings.NewReader(r.rewriteBody(known.replace)))
	if err != nil {
		return nil, err
	}
	segments := strings.Split(r.url.EscapedPath(), "/")
	for n := len(segments) - 1; n > 0; n-- {
		if live := known.replace(segments[n-1], unescapePath(segments[n])); live != unescapePath(segments[n]) {
			segments[n] = url.PathEscape(live)
		}
	}
	request.URL.RawPath = strings.Join(segments, "/")
	request.URL.Path, request.URL.RawQuery = unescapePath(request.URL.RawPath), rewriteForm(r.url.RawQuery, known.replace)
	for name, texts := range r.header {
		for _, text := range texts {
			if !slices.Contains(unsent, name) {
				request.Header.Add(name, known.replaceHeader(name, strings.Replace(text, r.url.Scheme+"://"+r.url.Host, base, 1)))
			}
		}
	}
	// Chromium leaves this header out of the file unless asked, as it does cookies.
	if known.bearer != "" && !slices.ContainsFunc(j.Requests, (*Request).hasCredentials) {
		request.Header.Set("Authorization", "Bearer "+known.bearer)
	}
	if cookies := j.cookies(i, known); cookies != "" {
		request.Header.Set("Cookie", cookies)
	}
	return request, nil
}

func (r *Request) hasCredentials() bool {
	return r.header.Get("Authorization") != "" || r.header.Get("Cookie") != ""
}

// cookies is the recorded ones, and over them those that the application has set since.
func (j *Journey) cookies(i int, known *known) string {
	jar := map[string]string{}
	for _, line := range j.Requests[i].header.Values("Cookie") {
		for cookie := range strings.SplitSeq(line, ";") {
			name, text, _ := strings.Cut(strings.TrimSpace(cookie), "=")
			jar[name] = cmp.Or(known.tokens[text], text)
		}
	}
	for before := range i {
		for _, cookie := range j.live[before].cookies {
			if jar[cookie.Name] = cookie.Value; cookie.Quoted {
				jar[cookie.Name] = `"` + cookie.Value + `"`
			}
			if cookie.MaxAge < 0 || cookie.Value == "" {
				delete(jar, cookie.Name)
			}
		}
	}
	var cookies []string
	for _, name := range slices.Sorted(maps.Keys(jar)) {
		cookies = append(cookies, name+"="+jar[name])
	}
	return strings.Join(cookies, "; ")
}
