package fix

import (
	"fmt"
	"strconv"
	"strings"

	"racedemo/internal/result"
	"racedemo/internal/syntax/sqltext"
)

// The spellings are examples on a model Product. The tests with the tag orm run
// each one in its framework, and look at the SQL that it sends.
var (
	spellTransaction = result.Spelling{
		Laravel: "DB::transaction(function () { ... })",
		Rails:   "Product.transaction { ... }",
		Django:  "with transaction.atomic(): ...",
	}
	spellForUpdate = result.Spelling{
		Laravel: "Product::lockForUpdate()->find($id)",
		Rails:   "Product.lock.find(id)",
		Django:  "Product.objects.select_for_update().get(pk=id)",
	}
	spellNoKeyUpdate = result.Spelling{
		Laravel: "Product::lock('for no key update')->find($id)",
		Rails:   `Product.lock("FOR NO KEY UPDATE").find(id)`,
		Django:  "Product.objects.select_for_update(no_key=True).get(pk=id)",
	}
	spellOrderedLock = result.Spelling{
		Laravel: "Product::whereKey($ids)->orderBy('id')->lockForUpdate()->get()",
		Rails:   "Product.where(id: ids).order(:id).lock.load",
		Django:  `list(Product.objects.filter(pk__in=ids).order_by("pk").select_for_update())`,
	}
	spellSorted = result.Spelling{
		Laravel: "foreach (collect($ids)->sort() as $id) { ... }",
		Rails:   "ids.sort.each { |id| ... }",
		Django:  "for id in sorted(ids): ...",
	}
	spellRelative = result.Spelling{
		Laravel: "Product::whereKey($id)->decrement('stock', $n)",
		Rails:   "Product.update_counters(id, stock: -n)",
		Django:  `Product.objects.filter(pk=id).update(stock=F("stock") - n)`,
	}
	spellConditional = result.Spelling{
		Laravel: "$rows = Product::whereKey($id)->where('stock', '>=', $n)->decrement('stock', $n)",
		Rails:   "rows = Product.where(id: id, stock: n..).update_counters(stock: -n)",
		Django:  `rows = Product.objects.filter(pk=id, stock__gte=n).update(stock=F("stock") - n)`,
	}
	spellUniqueIndex = result.Spelling{
		Laravel: "$table->unique(['sku'])",
		Rails:   "add_index :products, [:sku], unique: true",
		Django:  `UniqueConstraint(fields=["sku"], name="unique_sku")`,
	}
	spellInsertOrIgnore = result.Spelling{
		Laravel: "$rows = Product::insertOrIgnore(['sku' => $sku])",
		Rails:   "rows = Product.insert({ sku: sku }).length",
		Django:  "Product.objects.bulk_create([Product(sku=sku)], ignore_conflicts=True)  # gives no count",
	}
)

// spellRaw is for a statement that no ORM has a method for.
func spellRaw(sql string) result.Spelling {
	sql = sqltext.Compact(sql)
	return result.Spelling{
		Laravel: "DB::statement('" + strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace(sql) + "')",
		Rails:   "Product.connection.execute('" + strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace(sql) + "')",
		Django:  "connection.cursor().execute(" + strconv.Quote(sql) + ")",
	}
}

func spellRetry(sqlState string) result.Spelling {
	spelling := result.Spelling{
		Laravel: "catch (QueryException $e) outside the transaction, and repeat if $e->getCode() is '" + sqlState + "'",
		Rails:   "rescue ActiveRecord::" + retryable[sqlState].rails + " outside the transaction, and retry a few times",
		Django:  "except " + retryable[sqlState].django + " outside atomic(), and repeat a few times",
	}
	if sqlState == deadlock || sqlState == serializationFailure {
		spelling.Laravel = "DB::transaction(function () { ... }, attempts: 3)"
	}
	return spelling
}

func spellLevel(level result.Isolation) result.Spelling {
	return result.Spelling{
		Laravel: fmt.Sprintf("DB::transaction(function () { DB::statement('set transaction isolation level %s'); ... })", strings.ToLower(level.SQL())),
		Rails:   fmt.Sprintf("Product.transaction(isolation: :%s) { ... }", strings.ReplaceAll(string(level), "-", "_")),
		Django:  fmt.Sprintf(`with transaction.atomic(): connection.cursor().execute("SET TRANSACTION ISOLATION LEVEL %s"); ...`, level.SQL()),
	}
}
