<?php
require __DIR__ . '/workshop.php'; // worker(), param(), answer(), migration()

class Wallet extends Model {}

// ========================== YOUR PART STARTS HERE ===========================
$sender = 1 + (worker() - 1) % param('senders');
$receiver = 3 - $sender;
$amount = param('amount');

$paid = DB::transaction(function () use ($sender, $receiver, $amount) {
    $wallet = Wallet::lockForUpdate()->find($sender);
    if ($wallet->balance < $amount) {
        return false;
    }
    Wallet::whereKey($sender)->decrement('balance', $amount);
    Wallet::whereKey($receiver)->increment('balance', $amount);
    return true;
});
answer($paid ? 'accepted' : 'refused');

// ============================= FOR THE TEACHER ==============================
// @hint Lock both wallets in one query: Wallet::whereKey([$sender,
//   $receiver])->orderBy('id')->lockForUpdate()->get().
// @answer
// Every payment locks both wallets, lower id first, so no two can each hold
// what the other wants. Retrying after a deadlock is correct too, but by
// default each one stalls its requests for a second.

$sender = 1 + (worker() - 1) % param('senders');
$receiver = 3 - $sender;
$amount = param('amount');

$paid = DB::transaction(function () use ($sender, $receiver, $amount) {
    $wallet = Wallet::whereKey([$sender, $receiver])
        ->orderBy('id')->lockForUpdate()->get()->find($sender);
    if ($wallet->balance < $amount) {
        return false;
    }
    Wallet::whereKey($sender)->decrement('balance', $amount);
    Wallet::whereKey($receiver)->increment('balance', $amount);
    return true;
});
answer($paid ? 'accepted' : 'refused');
