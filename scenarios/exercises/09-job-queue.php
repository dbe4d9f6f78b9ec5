<?php
require __DIR__ . '/workshop.php'; // worker(), param(), answer(), migration()

class Job extends Model {}
class Payout extends Model {}

// ========================== YOUR PART STARTS HERE ===========================
$job = Job::where('state', 'waiting')->orderBy('id')->first();
if ($job) {
    $job->update(['state' => 'running']);
    Payout::create(['job' => $job->id, 'runner' => worker()]);
    $job->update(['state' => 'done']);
}
answer($job ? 'accepted' : 'refused');

// ============================= FOR THE TEACHER ==============================
// @hint Do it all in one DB::transaction, and pick the job with lock('for
//   update skip locked').
// @answer
// The row lock is the claim. Unlike a stored 'running', it ends with the
// connection, so a killed runner's job is simply waiting again. SKIP LOCKED
// sends the other runners on to the next job.

$job = DB::transaction(function () {
    $job = Job::where('state', 'waiting')->orderBy('id')
        ->lock('for update skip locked')->first();
    if ($job) {
        Payout::create(['job' => $job->id, 'runner' => worker()]);
        $job->update(['state' => 'done']);
    }
    return $job;
});
answer($job ? 'accepted' : 'refused');
