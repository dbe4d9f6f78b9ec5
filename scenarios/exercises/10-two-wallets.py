from workshop import answer, param, worker

from django.db import models, transaction
from django.db.models import F


class Wallet(models.Model):
    balance = models.IntegerField()

    class Meta:
        db_table = "wallets"


# =========================== YOUR PART STARTS HERE ===========================
sender = 1 + (worker() - 1) % param("senders")
receiver = 3 - sender
amount = param("amount")

with transaction.atomic():
    wallet = Wallet.objects.select_for_update().get(id=sender)
    paid = wallet.balance >= amount
    if paid:
        Wallet.objects.filter(id=sender).update(balance=F("balance") - amount)
        Wallet.objects.filter(id=receiver).update(balance=F("balance") + amount)
answer("accepted" if paid else "refused")

# ============================== FOR THE TEACHER ==============================
# @hint Lock both wallets in one query: filter on id__in, order_by("id") and
#   select_for_update(). A queryset locks nothing until it is read.
# @answer
# Every payment locks both wallets, lower id first, so no two can each hold what
# the other wants. Retrying after a deadlock is correct too, but by default each
# one stalls its requests for a second.

sender = 1 + (worker() - 1) % param("senders")
receiver = 3 - sender
amount = param("amount")

with transaction.atomic():
    both = Wallet.objects.filter(id__in=[sender, receiver]).order_by("id")
    wallet = {w.id: w for w in both.select_for_update()}[sender]
    paid = wallet.balance >= amount
    if paid:
        Wallet.objects.filter(id=sender).update(balance=F("balance") - amount)
        Wallet.objects.filter(id=receiver).update(balance=F("balance") + amount)
answer("accepted" if paid else "refused")
