from workshop import answer, param, worker

from django.db import models, transaction
from django.db.models import F


class Card(models.Model):
    balance = models.IntegerField()

    class Meta:
        db_table = "cards"


# =========================== YOUR PART STARTS HERE ===========================
price = param("base") + param("step") * worker()

with transaction.atomic():
    card = Card.objects.get(id=1)
    paid = card.balance >= price
    if paid:
        card.balance -= price
        card.save()
answer("accepted" if paid else "refused")

# ============================== FOR THE TEACHER ==============================
# @hint Read with Card.objects.select_for_update().get(id=1). Or filter on
#   balance__gte=price, subtract with update() and F("balance"), and test the
#   count that it returns.
# @answer
# The check is part of the write. A second UPDATE waits for the first, tests its
# WHERE again on the new balance, and changes no row if that is too low.
# update() returns how many rows it changed.

price = param("base") + param("step") * worker()

covered = Card.objects.filter(id=1, balance__gte=price)
paid = covered.update(balance=F("balance") - price)
answer("accepted" if paid else "refused")
