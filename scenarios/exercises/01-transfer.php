<?php
require __DIR__ . '/workshop.php'; // worker(), param(), answer(), migration()

class Account extends Model {}
class Payment extends Model {}

// ========================== YOUR PART STARTS HERE ===========================
$amount = param('amount');

Account::whereKey(worker())->decrement('balance', $amount);
Account::whereKey(0)->increment('balance', $amount);
Payment::create(['payer' => worker(), 'amount' => $amount]);
answer('accepted');

// ============================= FOR THE TEACHER ==============================
// @hint Put the three writes inside DB::transaction(function () use ($amount) {
//   ... }). Keep answer('accepted') after it.
// @answer
// When a connection drops, PostgreSQL rolls its open transaction back. The
// answer comes after DB::transaction has returned, because until then the
// payment can still be undone.

$amount = param('amount');

DB::transaction(function () use ($amount) {
    Account::whereKey(worker())->decrement('balance', $amount);
    Account::whereKey(0)->increment('balance', $amount);
    Payment::create(['payer' => worker(), 'amount' => $amount]);
});
answer('accepted');
