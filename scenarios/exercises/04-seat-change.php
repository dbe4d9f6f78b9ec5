<?php
require __DIR__ . '/workshop.php'; // worker(), param(), answer(), migration()

class Seat extends Model {}

// ========================== YOUR PART STARTS HERE ===========================
$wanted = 100 + worker() % param('choices');

Seat::where('passenger', worker())->delete();
$moved = Seat::insertOrIgnore(['seat' => $wanted, 'passenger' => worker()]);
answer($moved ? 'accepted' : 'refused');

// ============================= FOR THE TEACHER ==============================
// @hint Start with DB::beginTransaction(). Call DB::commit() when the insert
//   added a row, and DB::rollBack() when it did not. DB::transaction rolls back
//   only on an exception.
// @answer
// The transaction covers the crash. Finding the seat taken raises nothing here,
// so nothing rolls back by itself: the code has to, or the DELETE is committed
// alone.

$wanted = 100 + worker() % param('choices');

DB::beginTransaction();
Seat::where('passenger', worker())->delete();
$moved = Seat::insertOrIgnore(['seat' => $wanted, 'passenger' => worker()]);
if ($moved) {
    DB::commit();
} else {
    DB::rollBack();
}
answer($moved ? 'accepted' : 'refused');
