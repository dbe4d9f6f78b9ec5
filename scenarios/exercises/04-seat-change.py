from workshop import answer, param, worker

from django.db import models, transaction


class Seat(models.Model):
    seat = models.IntegerField(primary_key=True)
    passenger = models.IntegerField()

    class Meta:
        db_table = "seats"


# =========================== YOUR PART STARTS HERE ===========================
wanted = 100 + worker() % param("choices")

Seat.objects.filter(passenger=worker()).delete()
_, moved = Seat.objects.get_or_create(
    seat=wanted, defaults={"passenger": worker()}
)
answer("accepted" if moved else "refused")

# ============================== FOR THE TEACHER ==============================
# @hint Put both writes under "with transaction.atomic():", and call
#   transaction.set_rollback(True) when no row was created.
# @answer
# The transaction covers the crash. Finding the seat taken raises nothing here,
# so nothing rolls back by itself: the code has to, or the DELETE is committed
# alone.

wanted = 100 + worker() % param("choices")

with transaction.atomic():
    Seat.objects.filter(passenger=worker()).delete()
    _, moved = Seat.objects.get_or_create(
        seat=wanted, defaults={"passenger": worker()}
    )
    if not moved:
        transaction.set_rollback(True)
answer("accepted" if moved else "refused")
