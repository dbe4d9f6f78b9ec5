<?php
require __DIR__ . '/workshop.php'; // worker(), param(), answer(), migration()

class Course extends Model {}
class Enrolment extends Model {}

// ========================== YOUR PART STARTS HERE ===========================
$course = 1 + worker() % param('courses');

$enrolled = DB::transaction(function () use ($course) {
    if (Enrolment::where('course', $course)->count() >= param('places')) {
        return false;
    }
    Enrolment::create(['course' => $course, 'student' => worker()]);
    return true;
});
answer($enrolled ? 'accepted' : 'refused');

// ============================= FOR THE TEACHER ==============================
// @hint First in the transaction: Course::lockForUpdate()->find($course). Count
//   in the next query, not with withCount() in the same one.
// @answer
// A row that does not exist yet cannot be locked, so students queue on the
// course. The count is a query of its own: at READ COMMITTED it then sees
// whatever was committed during the wait.

$course = 1 + worker() % param('courses');

$enrolled = DB::transaction(function () use ($course) {
    Course::lockForUpdate()->find($course);
    if (Enrolment::where('course', $course)->count() >= param('places')) {
        return false;
    }
    Enrolment::create(['course' => $course, 'student' => worker()]);
    return true;
});
answer($enrolled ? 'accepted' : 'refused');
