<?php
require __DIR__ . '/workshop.php'; // worker(), param(), answer(), migration()

class Card extends Model {}

// ========================== YOUR PART STARTS HERE ===========================
$price = param('base') + param('step') * worker();

$paid = DB::transaction(function () use ($price) {
    $card = Card::find(1);
    if ($card->balance < $price) {
        return false;
    }
    $card->balance -= $price;
    return $card->save();
});
answer($paid ? 'accepted' : 'refused');

// ============================= FOR THE TEACHER ==============================
// @hint Read with Card::lockForUpdate()->find(1). Or add where('balance', '>=',
//   $price) to a query that calls decrement(), and test the count that it
//   returns.
// @answer
// The check is part of the write. A second UPDATE waits for the first, tests
// its WHERE again on the new balance, and changes no row if that is too low.
// decrement() returns how many rows it changed.

$price = param('base') + param('step') * worker();

$paid = Card::whereKey(1)
    ->where('balance', '>=', $price)
    ->decrement('balance', $price);
answer($paid ? 'accepted' : 'refused');
