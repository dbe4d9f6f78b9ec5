// Package har sends again the requests that a browser recorded in an HTTP
// Archive, to an application that racedemo serves and to nothing else.
package har

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits of a file.
const (
	maxBytes    = 256 << 20
	maxRequests = 500 // once static files and other hosts are left out
)

// entry is a request with its response, as the file has them.
type entry struct {
	StartedDateTime string
	ResourceType    string `json:"_resourceType"` // Chromium's
	Request         struct {
		Method, URL string
		Headers     []field
		PostData    struct {
			MimeType, Text string
			Params         []field
		}
	}
	Response struct {
		Status  int
		Headers []field
		Content struct{ MimeType, Text, Encoding string }
	}

	url *url.URL
}

type field struct{ Name, Value string }

func headerOf(fields []field) http.Header {
	header := http.Header{}
	for _, f := range fields {
		if !strings.HasPrefix(f.Name, ":") { // HTTP/2's pseudo-headers
			for value := range strings.SplitSeq(f.Value, "\n") { // Firefox joins cookies so
				header.Add(f.Name, value)
			}
		}
	}
	return header
}

// Load reads a HAR file, and keeps the requests that go to the application.
func Load(name string) (*Journey, error) {
	entries, err := readEntries(name)
	if err != nil {
		return nil, err
	}
	j := &Journey{File: name, live: map[int]answer{}, latest: map[int]answer{}, secrets: map[string]bool{}}
	if entries = slices.DeleteFunc(entries, func(e *entry) bool { return e.url.Scheme != "http" && e.url.Scheme != "https" }); len(entries) > 0 {
		j.Host = applicationHost(entries)
	}
	for _, e := range entries {
		switch {
		case e.static():
			j.Static++
		case e.url.Host != j.Host:
			j.Foreign++
		default:
			j.Requests = append(j.Requests, j.record(e))
		}
	}
	switch {
	case len(j.Requests) == 0:
		return nil, fmt.Errorf("%s has no request but for static files\nopen the browser's Network panel first, then use the application, then export", name)
	case len(j.Requests) > maxRequests:
		return nil, fmt.Errorf("%s has %d requests to %s, and the most is %d\nrecord a shorter journey", name, len(j.Requests), j.Host, maxRequests)
	}
	redactor := j.Redactor()
	for _, r := range j.Requests {
		r.Label = r.method + " " + redactor.Replace(tokenInPath.ReplaceAllStringFunc(r.url.EscapedPath(), hideToken))
	}
	return j, nil
}

func readEntries(name string) ([]*entry, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxBytes+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxBytes {
		return nil, fmt.Errorf("%s is larger than %d MiB\nrecord a shorter journey", name, maxBytes>>20)
	}
	var archive struct{ Log *struct{ Entries []*entry } }
	// The decoder's own message may quote the file, which holds tokens.
	if json.NewDecoder(bytes.NewReader(text)).Decode(&archive) != nil || archive.Log == nil || slices.Contains(archive.Log.Entries, nil) {
		return nil, fmt.Errorf("%s is not a whole HAR file\nsave one with Export HAR in the browser's Network panel", name)
	}
	entries := archive.Log.Entries
	for i, e := range entries {
		if e.url, err = url.Parse(e.Request.URL); err != nil || e.Request.Method == "" {
			if strings.HasPrefix(e.Request.URL, "data:") {
				e.url = &url.URL{}
				continue
			}
			return nil, fmt.Errorf("%s: entry %d has no method, or no valid URL", name, i+1)
		}
	}
	slices.SortStableFunc(entries, func(a, b *entry) int { return a.started().Compare(b.started()) })
	return entries, nil
}

func (e *entry) started() time.Time {
	at, _ := time.Parse(time.RFC3339, e.StartedDateTime) // without times, the file's order stands
	return at
}

func fetches(method string) bool { return method == http.MethodGet || method == http.MethodHead }

var (
	staticName = regexp.MustCompile(`(?i)^\.(css|[cm]?js|jsx|tsx?|map|png|jpe?g|gif|svg|ico|webp|avif|woff2?|[ot]tf|eot|mp[34]|webm|wasm|webmanifest)$`)
	staticType = regexp.MustCompile(`(?i)^(image|font|audio|video)/|css|javascript|wasm|event-stream`)
)

// static also covers what is no request and answer at all: a preflight, a WebSocket or a stream of events.
func (e *entry) static() bool {
	return e.Request.Method == http.MethodOptions || e.Response.Status == http.StatusSwitchingProtocols || fetches(e.Request.Method) &&
		(staticName.MatchString(path.Ext(e.url.Path)) || staticType.MatchString(e.Response.Content.MimeType) ||
			slices.Contains([]string{"stylesheet", "script", "image", "font", "media", "manifest", "eventsource"}, e.ResourceType))
}

// applicationHost is the host that is sent the most changes. The first page's own
// site comes first, since an analytics service may well be sent more.
func applicationHost(entries []*entry) string {
	site := func(u *url.URL) string {
		if name := u.Hostname(); name == "127.0.0.1" || name == "::1" {
			return "localhost"
		}
		labels := strings.Split(u.Hostname(), ".")
		return strings.Join(labels[max(0, len(labels)-2):], ".")
	}
	// A recording that began after the page had loaded names the page only as the referrer.
	first := entries[0].url
	if page, err := url.Parse(headerOf(entries[0].Request.Headers).Get("Referer")); err == nil && page.Host != "" && entries[0].ResourceType != "document" {
		first = page
	}
	own := slices.DeleteFunc(slices.Clone(entries), func(e *entry) bool { return site(e.url) != site(first) })
	if len(own) == 0 {
		own = entries
	}
	changes := map[string]int{}
	for _, e := range own {
		if !e.static() && !fetches(e.Request.Method) {
			changes[e.url.Host]++
		}
	}
	return slices.MaxFunc(own, func(a, b *entry) int { return cmp.Compare(changes[a.url.Host], changes[b.url.Host]) }).url.Host
}

// Request is one recorded request.
type Request struct {
	// Label is its method and path, such as "POST /orders/1/cancel". It holds no token.
	Label string

	method   string
	url      *url.URL
	header   http.Header
	body     string
	recorded answer
}

// Fetches reports whether it is a GET or a HEAD, which need not write anything.
func (r *Request) Fetches() bool { return fetches(r.method) }

// Name is a word for it, such as "cancel".
func (r *Request) Name() string {
	for _, segment := range slices.Backward(strings.Split(r.Label, "/")[1:]) {
		if segment != "" && !strings.ContainsAny(segment[:1], "0123456789*") {
			return segment
		}
	}
	return "request"
}

func (j *Journey) record(e *entry) *Request {
	r := &Request{method: e.Request.Method, url: e.url, header: headerOf(e.Request.Headers), body: e.Request.PostData.Text}
	if r.body == "" {
		form := url.Values{}
		for _, f := range e.Request.PostData.Params {
			form.Add(unescape(f.Name), unescape(f.Value))
		}
		r.body = form.Encode()
	}
	if r.header.Get("Content-Type") == "" && e.Request.PostData.MimeType != "" {
		r.header.Set("Content-Type", e.Request.PostData.MimeType)
	}
	body := []byte(e.Response.Content.Text)
	if e.Response.Content.Encoding == "base64" {
		body, _ = base64.StdEncoding.DecodeString(e.Response.Content.Text) // as good as no body
	}
	r.recorded = readAnswer(e.Response.Status, headerOf(e.Response.Headers), body)
	j.keepSecrets(r.values(), r.recorded.values)
	return r
}

func unescape(text string) string {
	if plain, err := url.QueryUnescape(text); err == nil {
		return plain
	}
	return text
}
