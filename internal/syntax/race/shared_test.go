package race

import "testing"

func TestSharedSectionsMayComeLast(t *testing.T) {
	file := mustParse(t, `-- @strategy one
-- @setup
SELECT 'own';
-- @session a
SELECT :n;
-- @shared
-- @param n 1
-- @check workers=3
-- @setup
SELECT 'shared';
-- @never wrong
SELECT WHERE false;
-- @strategy two
-- @session b
SELECT 2;
`)
	one, two := file.Strategies[0], file.Strategies[1]
	if len(one.Setup) != 2 || one.Setup[0].SQL != "SELECT 'shared'" || len(two.Setup) != 1 {
		t.Errorf("the shared setup must run first, in both strategies: %v, %v", one.Setup, two.Setup)
	}
	if len(one.Nevers) != 1 || len(two.Nevers) != 1 || file.Check.Workers != 3 {
		t.Errorf("the rule and the size must hold for both: %+v", file)
	}
}
