<?php
// A checkout in Laravel's Eloquent, on Debian's php-illuminate-database and php-pgsql.
//
//   racedemo check examples/shop.sql -- php examples/eloquent/checkout.php naive
//   racedemo check examples/shop.sql -- php examples/eloquent/checkout.php locked

require 'Illuminate/Database/autoload.php';

use Illuminate\Database\Capsule\Manager as DB;
use Illuminate\Database\Eloquent\Model;

class Product extends Model
{
    public $timestamps = false;
}

class Order extends Model
{
    public $timestamps = false;
    protected $fillable = ['product_id', 'buyer'];
}

$db = new DB;
$db->addConnection([
    'driver' => 'pgsql',
    'host' => getenv('DB_HOST'),
    'port' => getenv('DB_PORT'),
    'database' => getenv('DB_DATABASE'),
    'username' => getenv('DB_USERNAME'),
    'password' => getenv('DB_PASSWORD'),
    'charset' => 'utf8',
]);
$db->setAsGlobal();
$db->bootEloquent();

$locked = ($argv[1] ?? '') === 'locked';

DB::connection()->transaction(function () use ($locked) {
    // The transaction alone does not stop another buyer from reading the same stock.
    $product = $locked ? Product::lockForUpdate()->find(1) : Product::find(1);
    if ($product->stock > 0) {
        $product->decrement('stock');
        Order::create(['product_id' => $product->id, 'buyer' => getenv('RACEDEMO_WORKER')]);
    }
});
