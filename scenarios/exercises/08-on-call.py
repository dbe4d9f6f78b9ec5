from workshop import answer, param, sqlstate, worker

from django.db import OperationalError, connection, models, transaction


class Doctor(models.Model):
    on_call = models.BooleanField()

    class Meta:
        db_table = "doctors"


# =========================== YOUR PART STARTS HERE ===========================
me = worker() + param("skip")

with transaction.atomic():
    others = Doctor.objects.filter(on_call=True).exclude(id=me).exists()
    if others:
        Doctor.objects.filter(id=me).update(on_call=False)
answer("accepted" if others else "refused")

# ============================== FOR THE TEACHER ==============================
# @hint First in the atomic block:
#   list(Doctor.objects.select_for_update().order_by("id")); without list() no
#   query is sent. Or execute SET TRANSACTION ISOLATION LEVEL SERIALIZABLE, and
#   start again when sqlstate(error) is "40001".
# @answer
# This is write skew: each changes a row that the other only read. REPEATABLE
# READ allows it. SERIALIZABLE fails one of the two with 40001, and the retry
# sees the new rota. Locking all the doctors in order of id works too.

me = worker() + param("skip")

while True:
    try:
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL SERIALIZABLE")
            others = Doctor.objects.filter(on_call=True).exclude(id=me).exists()
            if others:
                Doctor.objects.filter(id=me).update(on_call=False)
        break
    except OperationalError as error:
        if sqlstate(error) != "40001":
            raise
answer("accepted" if others else "refused")
