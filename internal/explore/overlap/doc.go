// Package overlap holds only a test: a second opinion on the search. It generates
// races, runs them under real overlap on bare connections, and fails if the search
// calls one safe that broke there.
package overlap
