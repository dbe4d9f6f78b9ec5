<?php
use Illuminate\Database\QueryException;
use Illuminate\Database\Schema\Blueprint;

require __DIR__ . '/workshop.php'; // worker(), param(), answer(), migration()

class Meeting extends Model {}

// ========================== YOUR PART STARTS HERE ===========================
migration(function () {
    // Schema::table(...) or DB::statement(...) goes here.
});

$room = 1 + worker() % param('rooms');
$starts = 9 + param('stagger') * (worker() - 1);
$ends = $starts + 2;
$meeting = compact('room', 'starts', 'ends') + ['host' => worker()];

$clash = Meeting::where('room', $room)
    ->where('starts', '<', $ends)->where('ends', '>', $starts)->exists();
if ($clash) {
    answer('refused');
} else {
    Meeting::create($meeting);
    answer('accepted');
}

// ============================= FOR THE TEACHER ==============================
// @hint With DB::statement, add EXCLUDE USING gist (int4range(room, room, '[]')
//   WITH &&, int4range(starts, ends) WITH &&). Catch its error, '23P01'. Two
//   clashing inserts can also deadlock: DB::transaction retries that if you
//   give it a number of attempts.
// @answer
// An exclusion constraint is UNIQUE with another test than equality. A range
// leaves out its upper end, so meetings may touch. With the btree_gist
// extension the first part can be "room WITH =". Two clashing inserts at the
// same instant can deadlock, hence the retry.

migration(function () {
    DB::statement(<<<'SQL'
        ALTER TABLE meetings ADD EXCLUDE USING gist (
          int4range(room, room, '[]') WITH &&, int4range(starts, ends) WITH &&)
        SQL);
});

$room = 1 + worker() % param('rooms');
$starts = 9 + param('stagger') * (worker() - 1);
$ends = $starts + 2;
$meeting = compact('room', 'starts', 'ends') + ['host' => worker()];

try {
    DB::transaction(fn () => Meeting::create($meeting), attempts: 10);
    answer('accepted');
} catch (QueryException $error) {
    if ($error->getCode() !== '23P01') {
        throw $error;
    }
    answer('refused');
}
