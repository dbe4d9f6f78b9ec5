package har

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// known is what the application has answered so far, set against what it answered in the recording.
type known struct {
	// tokens maps recorded values that are too long to occur by chance to the live ones.
	tokens map[string]string
	// ids does so for short ones, which a request must also call by a fitting name.
	ids []id
	// The latest tokens, for a file that lacks the answers or the headers that had them.
	csrf, csrfCookie, bearer string
}

type id struct {
	stem, recorded, live string
	// novel means that no request had used the number, so any later use is of this id.
	novel bool
}

// tokenLength is the length from which a value is taken to be unique.
const tokenLength = 8

var (
	csrfName   = regexp.MustCompile(`(?i)[cx]srf([-_]?(middleware)?token)?$|^_token$|authenticity_token|RequestVerificationToken`)
	bearerName = regexp.MustCompile(`(?i)^((access|auth)_?)?token$|^jwt$`)
	idSuffix   = regexp.MustCompile(`(^|[-_\[])(id|ID)s?\]?$|Ids?$`)
)

// stem is the same for "orders", "order_id" and "orderId".
func stem(name string) string {
	name = strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(idSuffix.ReplaceAllString(name, "")))
	return strings.TrimRight(name, "eisy")
}

// known gathers the answers to the requests before request i.
func (j *Journey) known(i int) *known {
	k, used := &known{tokens: map[string]string{}}, map[string]bool{}
	for before, r := range j.Requests[:i] {
		for _, v := range urlValues("", r.url) {
			used[v.text] = true
		}
		live := map[string]string{}
		for _, v := range j.live[before].values {
			live[v.at] = v.text
			switch isCookie := strings.HasPrefix(v.at, "cookie "); {
			case csrfName.MatchString(v.name) && isCookie:
				k.csrfCookie = v.text
			case csrfName.MatchString(v.name):
				k.csrf = v.text
			case bearerName.MatchString(v.name) && strings.HasPrefix(v.at, "json"):
				k.bearer = v.text
			}
		}
		for _, v := range r.recorded.values {
			switch text, there := live[v.at]; {
			case !there || text == v.text:
			case len(v.text) >= tokenLength:
				// A list may show the same things in another order; what first gave a value knows best.
				k.tokens[v.text] = cmp.Or(k.tokens[v.text], text)
			default:
				k.ids = append(k.ids, id{stem(v.name), v.text, text, !r.Fetches() && !used[v.text] && idSuffix.MatchString(v.name)})
				if v.name == "id" {
					k.ids[len(k.ids)-1].stem = stem(r.Name())
				}
			}
		}
	}
	return k
}

// replace gives the live value for one that a request sends under a name.
func (k *known) replace(name, text string) string {
	if live, ok := k.tokens[text]; ok {
		return live
	}
	if csrfName.MatchString(name) {
		if strings.Contains(strings.ToLower(name), "xsrf") {
			return cmp.Or(k.csrfCookie, k.csrf, text)
		}
		return cmp.Or(k.csrf, k.csrfCookie, text)
	}
	// Under any other name a short number may be a quantity or a price.
	refers := idSuffix.MatchString(name) || strings.HasSuffix(name, "s")
	if i := slices.IndexFunc(k.ids, func(id id) bool {
		return id.recorded == text && (id.stem == stem(name) && strings.ContainsAny(text, "0123456789") || id.novel && refers)
	}); i >= 0 {
		return k.ids[i].live
	}
	return text
}

// replaceHeader also knows a token that follows a scheme, as in "Bearer TOKEN".
func (k *known) replaceHeader(name, text string) string {
	if scheme, token, ok := strings.Cut(text, " "); ok && k.tokens[token] != "" {
		return scheme + " " + k.tokens[token]
	} else if ok && name == "Authorization" && scheme != "Basic" && k.bearer != "" {
		return scheme + " " + k.bearer
	}
	return k.replace(name, text)
}
