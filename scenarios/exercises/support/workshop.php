<?php
// Sets Eloquent up as a Laravel application would, for the exercises in this
// folder. racedemo runs one process for each request, on a scratch database.

use Illuminate\Database\Capsule\Manager;
use Illuminate\Support\Facades;

// Run by hand, an exercise could reach a real database that DB_* names.
if (!getenv('RACEDEMO_WORKER') && ($argv[1] ?? '') !== '--migrate-scratch') {
    fwrite(STDERR, "Run this with: racedemo workshop grade $argv[0]\n");
    exit(2);
}

// From Composer, or else from the system's packages.
$composer = __DIR__ . '/vendor/autoload.php';
require is_file($composer) ? $composer : 'Illuminate/Database/autoload.php';

class_alias(Facades\DB::class, 'DB');
class_alias(Facades\Schema::class, 'Schema');

(function () {
    $capsule = new Manager;
    $capsule->addConnection(['driver' => 'pgsql', 'url' => getenv('DB_URL')]);
    $capsule->bootEloquent();
    $app = $capsule->getContainer();
    $app->instance('db', $capsule->getDatabaseManager());
    $app->bind('db.schema', fn () => DB::connection()->getSchemaBuilder());
    Facades\Facade::setFacadeApplication($app);
    DB::connection()->getPdo();
})();

set_exception_handler(function (Throwable $error) {
    $script = realpath($_SERVER['SCRIPT_FILENAME']);
    $frames = [['file' => $error->getFile(), 'line' => $error->getLine()], ...$error->getTrace()];
    $own = array_values(array_filter($frames, fn ($frame) => ($frame['file'] ?? '') === $script));
    $where = $own ? basename($script) . ":{$own[0]['line']}: " : '';
    fwrite(STDERR, $where . $error::class . ': ' . $error->getMessage() . "\n");
    exit(1);
});

// The tables have no timestamps, and no ids that the database generates.
abstract class Model extends Illuminate\Database\Eloquent\Model
{
    public $timestamps = false;
    public $incrementing = false;
    protected $guarded = [];
}

// Which request this is, from 1.
function worker(): int
{
    return (int) getenv('RACEDEMO_WORKER');
}

// One of the exercise's params. The grader tries several values.
function param(string $name): int|float|string
{
    $value = getenv('RACEDEMO_PARAM_' . strtoupper($name));
    if ($value === false) {
        throw new InvalidArgumentException("there is no param $name");
    }
    return is_numeric($value) ? $value + 0 : $value;
}

// What the user is told. No rollback takes it back.
function answer(string $text): void
{
    echo "effect: $text\n";
}

// Changes the schema once, before any request starts.
function migration(callable $up): void
{
    if (!getenv('RACEDEMO_WORKER')) {
        DB::transaction(fn () => $up());
        exit;
    }
}
