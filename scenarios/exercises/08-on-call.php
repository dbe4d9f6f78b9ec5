<?php
require __DIR__ . '/workshop.php'; // worker(), param(), answer(), migration()

class Doctor extends Model {}

// ========================== YOUR PART STARTS HERE ===========================
$me = worker() + param('skip');

$left = DB::transaction(function () use ($me) {
    if (Doctor::where('on_call', true)->whereKeyNot($me)->doesntExist()) {
        return false;
    }
    Doctor::whereKey($me)->update(['on_call' => false]);
    return true;
});
answer($left ? 'accepted' : 'refused');

// ============================= FOR THE TEACHER ==============================
// @hint First in the transaction:
//   Doctor::orderBy('id')->lockForUpdate()->get(). Or DB::statement('set
//   transaction isolation level serializable'), with a number of attempts as
//   the second argument of DB::transaction.
// @answer
// This is write skew: each changes a row that the other only read. REPEATABLE
// READ allows it. SERIALIZABLE fails one of the two with 40001, and the retry
// sees the new rota. Locking all the doctors in order of id works too.

$me = worker() + param('skip');

$left = DB::transaction(function () use ($me) {
    DB::statement('set transaction isolation level serializable');
    if (Doctor::where('on_call', true)->whereKeyNot($me)->doesntExist()) {
        return false;
    }
    Doctor::whereKey($me)->update(['on_call' => false]);
    return true;
}, attempts: 10);
answer($left ? 'accepted' : 'refused');
