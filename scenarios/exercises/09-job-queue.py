from workshop import answer, worker

from django.db import models, transaction


class Job(models.Model):
    state = models.TextField()

    class Meta:
        db_table = "jobs"


class Payout(models.Model):
    job = models.IntegerField()
    runner = models.IntegerField(primary_key=True)  # only Django thinks so

    class Meta:
        db_table = "payouts"


# =========================== YOUR PART STARTS HERE ===========================
job = Job.objects.filter(state="waiting").order_by("id").first()
if job:
    job.state = "running"
    job.save()
    Payout.objects.create(job=job.id, runner=worker())
    job.state = "done"
    job.save()
answer("accepted" if job else "refused")

# ============================== FOR THE TEACHER ==============================
# @hint Do it all in one atomic block, and pick the job with
#   select_for_update(skip_locked=True).
# @answer
# The row lock is the claim. Unlike a stored 'running', it ends with the
# connection, so a killed runner's job is simply waiting again. SKIP LOCKED
# sends the other runners on to the next job.

with transaction.atomic():
    waiting = Job.objects.filter(state="waiting").order_by("id")
    job = waiting.select_for_update(skip_locked=True).first()
    if job:
        Payout.objects.create(job=job.id, runner=worker())
        job.state = "done"
        job.save()
answer("accepted" if job else "refused")
