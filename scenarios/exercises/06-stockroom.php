<?php
use Illuminate\Database\QueryException;
use Illuminate\Database\Schema\Blueprint;

require __DIR__ . '/workshop.php'; // worker(), param(), answer(), migration()

class Part extends Model {}

// ========================== YOUR PART STARTS HERE ===========================
migration(function () {
    // Schema::table(...) or DB::statement(...) goes here.
});

$part = Part::find(1);
if ($part->on_hand >= param('take')) {
    $part->update(['on_hand' => $part->on_hand - param('take')]);
    answer('accepted');
} else {
    answer('refused');
}

// ============================= FOR THE TEACHER ==============================
// @hint In the migration: DB::statement('alter table parts add check (on_hand
//   >= 0)'). Subtract with decrement(), and catch the QueryException whose
//   getCode() is '23514'.
// @answer
// The CHECK stops both writers. It only sees the value being written, so the
// subtraction has to happen in SQL: a total worked out from an old read is
// wrong, yet not negative.

migration(function () {
    DB::statement('alter table parts add check (on_hand >= 0)');
});

try {
    Part::whereKey(1)->decrement('on_hand', param('take'));
    answer('accepted');
} catch (QueryException $error) {
    if ($error->getCode() !== '23514') {
        throw $error;
    }
    answer('refused');
}
