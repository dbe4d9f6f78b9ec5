<?php
// Runs each snippet on standard input, and prints the SQL that it sent and what it threw.
require 'Illuminate/Database/autoload.php';

use Illuminate\Database\Capsule\Manager as DB;

class Product extends Illuminate\Database\Eloquent\Model
{
    public $timestamps = false;
}

class_alias(DB::class, 'DB'); // as in an application
$db = new DB;
$db->addConnection(['driver' => 'pgsql', 'host' => getenv('PGHOST'), 'port' => getenv('PGPORT'),
    'database' => getenv('PGDATABASE'), 'username' => getenv('PGUSER'), 'password' => getenv('PGPASSWORD')]);
$db->setAsGlobal();
$db->bootEloquent();
DB::connection()->enableQueryLog();

function send($sql) { DB::statement($sql); }

$all = [];
foreach (json_decode(stream_get_contents(STDIN)) as $snippet) {
    [$id, $ids, $n, $sku, $rows, $thrown] = [1, [2, 1], 1, 'taken', 'unset', ''];
    DB::connection()->flushQueryLog();
    try {
        eval(str_starts_with($snippet, '$table')
            ? 'DB::schema()->table("products", function ($table) { ' . $snippet . '; });' : "$snippet;");
    } catch (Throwable $e) {
        $thrown = (new ReflectionClass($e))->getShortName() . ' ' . $e->getCode() . ' ' . $e->getMessage();
    }
    $all[] = implode('; ', array_column(DB::connection()->getQueryLog(), 'query')) . " rows=$rows thrown=$thrown";
}
echo json_encode($all);
