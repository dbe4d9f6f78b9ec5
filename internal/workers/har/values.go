package har

import (
	"bytes"
	"encoding/json"
	"html"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// value is something in a request or an answer that another request may repeat.
type value struct {
	// at says where it stands, the same in a recorded answer and a live one.
	at string
	// name is what it is called there, such as "order_id".
	name, text string
}

// answer is what is kept of a response.
type answer struct {
	status   int
	location string
	cookies  []*http.Cookie
	values   []value
}

func readAnswer(status int, header http.Header, body []byte) answer {
	a := answer{status: status, cookies: (&http.Response{Header: header}).Cookies()}
	for _, cookie := range a.cookies {
		a.values = append(a.values, value{"cookie " + cookie.Name, "cookie " + cookie.Name, unescapePath(cookie.Value)})
	}
	for _, name := range slices.Sorted(maps.Keys(header)) {
		if secretName.MatchString(name) && name != "Set-Cookie" && !strings.HasPrefix(name, "Access-Control") && name != "Www-Authenticate" {
			a.values = append(a.values, value{"header " + name, name, header.Get(name)})
		}
	}
	if location, err := url.Parse(header.Get("Location")); err == nil {
		a.location, a.values = location.Path, append(a.values, urlValues("location", location)...)
	}
	if json.Valid(body) {
		a.values = append(a.values, jsonValues("json", "", body)...)
	} else {
		a.values = append(a.values, htmlValues(string(body))...)
	}
	return a
}

func unescapePath(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

// values lists what a recorded request sends.
func (r *Request) values() []value {
	values := urlValues("url", r.url)
	for name, texts := range r.header {
		if name == "Cookie" {
			for _, cookie := range (&http.Request{Header: r.header}).Cookies() {
				values = append(values, value{name: "cookie " + cookie.Name, text: unescapePath(cookie.Value)})
			}
		} else {
			values = append(values, value{name: name, text: texts[0]})
		}
	}
	r.rewriteBody(func(name, text string) string {
		values = append(values, value{name: name, text: text})
		return text
	})
	return values
}

// urlValues names each segment of a path after the one before it, as in /orders/17.
func urlValues(at string, u *url.URL) []value {
	var values []value
	segments := strings.Split(u.Path, "/")
	for i := 1; i < len(segments); i++ {
		values = append(values, value{at + " " + strings.Join(wordsOnly(segments[:i]), "/"), segments[i-1], segments[i]})
	}
	query := u.Query()
	for _, name := range slices.Sorted(maps.Keys(query)) {
		values = append(values, value{at + " " + strings.Join(wordsOnly(segments), "/") + "?" + name, name, query.Get(name)})
	}
	return values
}

// wordsOnly blanks the segments that may be ids.
func wordsOnly(segments []string) []string {
	words := slices.Clone(segments)
	for i, segment := range words {
		if strings.ContainsAny(segment, "0123456789") {
			words[i] = ""
		}
	}
	return words
}

// jsonValues names an "id" after the object that holds it.
func jsonValues(at, name string, text json.RawMessage) []value {
	var values []value
	var object map[string]json.RawMessage
	var array []json.RawMessage
	var plain string
	switch {
	case json.Unmarshal(text, &object) == nil:
		for _, key := range slices.Sorted(maps.Keys(object)) {
			called := key
			if key == "id" && name != "" {
				called = name + "_id"
			}
			values = append(values, jsonValues(at+"."+key, called, object[key])...)
		}
	case json.Unmarshal(text, &array) == nil:
		for i, element := range array {
			values = append(values, jsonValues(at+"."+strconv.Itoa(i), name, element)...)
		}
	case json.Unmarshal(text, &plain) == nil:
		values = append(values, value{at, name, plain})
	default:
		values = append(values, value{at, name, string(bytes.TrimSpace(text))})
	}
	return values
}

var (
	htmlTag       = regexp.MustCompile(`(?i)<(?:input|meta|form|a)\s[^>]*>`)
	htmlAttribute = regexp.MustCompile(`([\w-]+)\s*=\s*(?:"([^"]*)"|'([^']*)')`)
)

// htmlValues finds hidden fields, meta tags, and the ids in forms and links.
func htmlValues(page string) []value {
	var values []value
	for _, tag := range htmlTag.FindAllString(page, -1) {
		attributes := map[string]string{}
		for _, match := range htmlAttribute.FindAllStringSubmatch(tag, -1) {
			attributes[strings.ToLower(match[1])] = html.UnescapeString(match[2] + match[3])
		}
		if name := attributes["name"]; name != "" && attributes["value"]+attributes["content"] != "" {
			values = append(values, value{"field " + name, name, attributes["value"] + attributes["content"]})
		}
		if target, err := url.Parse(attributes["action"] + attributes["href"]); err == nil {
			values = append(values, urlValues("link", target)...)
		}
	}
	seen := map[string]int{}
	for i, v := range values {
		seen[v.at]++
		values[i].at += " " + strconv.Itoa(seen[v.at])
	}
	return values
}

var (
	jsonMember    = regexp.MustCompile(`(?:"((?:[^"\\]|\\.)*)"\s*:\s*\[?\s*)?("(?:[^"\\]|\\.)*"|-?[\d.]+(?:[eE][-+]?\d+)?)`)
	formField     = regexp.MustCompile(`([^&=]+)=([^&]*)`)
	multipartPart = regexp.MustCompile(`; name="([^"]*)"\r\n\r\n([^\r]*)`)
)

// rewriteBody changes the body's values, and leaves all else byte for byte.
func (r *Request) rewriteBody(change func(name, text string) string) string {
	switch kind := r.header.Get("Content-Type"); {
	case json.Valid([]byte(r.body)):
		return rewrite(jsonMember, r.body, func(name, raw string) string {
			text := raw
			quoted := json.Unmarshal([]byte(raw), &text) == nil
			changed := change(name, text)
			if changed == text {
				return raw
			} else if !quoted && json.Valid([]byte(changed)) {
				return changed
			}
			encoded, _ := json.Marshal(changed) // a string always encodes
			return string(encoded)
		})
	case strings.Contains(kind, "multipart/"):
		return rewrite(multipartPart, r.body, change)
	case strings.Contains(kind, "x-www-form-urlencoded"):
		return rewriteForm(r.body, change)
	}
	return r.body
}

func rewriteForm(form string, change func(name, text string) string) string {
	return rewrite(formField, form, func(name, raw string) string {
		if changed := change(unescape(name), unescape(raw)); changed != unescape(raw) {
			return url.QueryEscape(changed)
		}
		return raw
	})
}

// rewrite changes the second group of each match, which ends it. The first is its name.
func rewrite(pattern *regexp.Regexp, text string, change func(name, raw string) string) string {
	return pattern.ReplaceAllStringFunc(text, func(match string) string {
		groups := pattern.FindStringSubmatch(match)
		return strings.TrimSuffix(match, groups[2]) + change(groups[1], groups[2])
	})
}
