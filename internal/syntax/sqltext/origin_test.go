package sqltext

import "testing"

func TestOrigin(t *testing.T) {
	for sql, want := range map[string]string{
		"SELECT 1 /*action='create',source_location='app%2Fmodels%2Forder.rb%3A12%3Ain%20%60place%27'*/": "app/models/order.rb:12",
		"SELECT 1 /*application:Shop,source_location:app/models/order.rb:12:in `place',action:create*/":  "app/models/order.rb:12",
		"/*application:Shop,line:/app/jobs/ship.rb:7:in 'Ship#perform'*/ SELECT 1":                       "/app/jobs/ship.rb:7",
		"select 1/*controller='Cart',file='%2Fsrv%2FCart.php',line='31'*/;":                              "/srv/Cart.php:31",
		"SELECT 1 /* note */ /*file='src%2F%5Bid%5D%2B.ts%3A40%3A9'*/":                                   "src/[id]+.ts:40",
		"-- File: C:\\shop\\Cart.cs:18\nSELECT 1":                                                        `C:\shop\Cart.cs:18`,
		"SELECT 1 /*controller='cart',route='%2Fbuy'*/":                                                  "",
		"SELECT 1 /*file='Cart.php'*/":                                                                   "",
		"SELECT 1 /*line='3'*/":                                                                          "",
		"SELECT '/*file=''a.php'',line=''3''*/'":                                                         "",
	} {
		if got := Origin(sql); got != want {
			t.Errorf("Origin(%q) = %q, want %q", sql, got, want)
		}
	}
}
