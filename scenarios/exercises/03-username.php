<?php
use Illuminate\Database\QueryException;
use Illuminate\Database\Schema\Blueprint;

require __DIR__ . '/workshop.php'; // worker(), param(), answer(), migration()

class User extends Model {}

// ========================== YOUR PART STARTS HERE ===========================
migration(function () {
    // Schema::table(...) or DB::statement(...) goes here.
});

$name = 'ada' . (worker() - 1) % param('names');

if (User::where('name', $name)->exists()) {
    answer('refused');
} else {
    User::create(['name' => $name, 'made_by' => worker()]);
    answer('accepted');
}

// ============================= FOR THE TEACHER ==============================
// @hint In the migration: Schema::table('users', fn (Blueprint $table) =>
//   $table->unique('name')). Then put create() in a try, and catch the
//   QueryException whose getCode() is '23505'.
// @answer
// A unique constraint binds every writer. The second INSERT waits for the first
// to commit and then fails with 23505, which the form turns into an answer.

migration(function () {
    Schema::table('users', fn (Blueprint $table) => $table->unique('name'));
});

$name = 'ada' . (worker() - 1) % param('names');

try {
    User::create(['name' => $name, 'made_by' => worker()]);
    answer('accepted');
} catch (QueryException $error) {
    if ($error->getCode() !== '23505') {
        throw $error;
    }
    answer('refused');
}
