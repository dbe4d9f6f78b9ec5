from workshop import answer, param, worker

from django.db import models, transaction


class Course(models.Model):
    class Meta:
        db_table = "courses"


class Enrolment(models.Model):
    course = models.IntegerField()
    student = models.IntegerField(primary_key=True)  # only Django thinks so

    class Meta:
        db_table = "enrolments"


# =========================== YOUR PART STARTS HERE ===========================
course = 1 + worker() % param("courses")

with transaction.atomic():
    room = Enrolment.objects.filter(course=course).count() < param("places")
    if room:
        Enrolment.objects.create(course=course, student=worker())
answer("accepted" if room else "refused")

# ============================== FOR THE TEACHER ==============================
# @hint First in the atomic block:
#   Course.objects.select_for_update().get(id=course). Count in the next query,
#   not in the same one.
# @answer
# A row that does not exist yet cannot be locked, so students queue on the
# course. The count is a query of its own: at READ COMMITTED it then sees
# whatever was committed during the wait.

course = 1 + worker() % param("courses")

with transaction.atomic():
    Course.objects.select_for_update().get(id=course)
    room = Enrolment.objects.filter(course=course).count() < param("places")
    if room:
        Enrolment.objects.create(course=course, student=worker())
answer("accepted" if room else "refused")
