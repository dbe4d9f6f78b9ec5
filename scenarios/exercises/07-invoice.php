<?php
use Illuminate\Database\QueryException;
use Illuminate\Database\Schema\Blueprint;

require __DIR__ . '/workshop.php'; // worker(), param(), answer(), migration()

class Client extends Model {}
class Invoice extends Model {}

// ========================== YOUR PART STARTS HERE ===========================
migration(function () {
    // Schema::table(...) or DB::statement(...) goes here.
});

if (Client::whereKey(param('billed'))->exists()) {
    Invoice::create(['number' => worker(), 'client' => param('billed')]);
    answer('accepted');
} else {
    answer('refused');
}

// ============================= FOR THE TEACHER ==============================
// @hint In the migration's Schema::table:
//   $table->foreign('client')->references('id')->on('clients'). The client can
//   still go between your check and create(), so catch the QueryException whose
//   getCode() is '23503'.
// @answer
// The foreign key's check locks the client, so whichever of the INSERT and the
// DELETE comes second waits, and then fails with 23503. ON DELETE CASCADE would
// keep the rule by destroying invoices.

migration(function () {
    Schema::table('invoices', function (Blueprint $table) {
        $table->foreign('client')->references('id')->on('clients');
    });
});

try {
    Invoice::create(['number' => worker(), 'client' => param('billed')]);
    answer('accepted');
} catch (QueryException $error) {
    if ($error->getCode() !== '23503') {
        throw $error;
    }
    answer('refused');
}
