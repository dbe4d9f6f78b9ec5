// Package speed times the racedemo program beside PostgreSQL's own tools, as
// whole processes. It holds only benchmarks, behind the build tag speed, which
// make bench runs.
package speed
