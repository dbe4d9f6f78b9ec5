from workshop import answer, param, worker

from django.db import models, transaction
from django.db.models import F


class Account(models.Model):
    balance = models.IntegerField()

    class Meta:
        db_table = "accounts"


class Payment(models.Model):
    payer = models.IntegerField(primary_key=True)  # only Django thinks so
    amount = models.IntegerField()

    class Meta:
        db_table = "payments"


# =========================== YOUR PART STARTS HERE ===========================
amount = param("amount")

Account.objects.filter(id=worker()).update(balance=F("balance") - amount)
Account.objects.filter(id=0).update(balance=F("balance") + amount)
Payment.objects.create(payer=worker(), amount=amount)
answer("accepted")

# ============================== FOR THE TEACHER ==============================
# @hint Put the three writes under "with transaction.atomic():". Keep
#   answer("accepted") after that block.
# @answer
# When a connection drops, PostgreSQL rolls its open transaction back. The
# answer comes after the atomic block, because until then the payment can still
# be undone.

amount = param("amount")

with transaction.atomic():
    Account.objects.filter(id=worker()).update(balance=F("balance") - amount)
    Account.objects.filter(id=0).update(balance=F("balance") + amount)
    Payment.objects.create(payer=worker(), amount=amount)
answer("accepted")
