from workshop import answer, migration, param, worker

from django.db import IntegrityError, migrations, models, transaction


class Client(models.Model):
    class Meta:
        db_table = "clients"


class Invoice(models.Model):
    number = models.IntegerField(primary_key=True)
    client = models.IntegerField()

    class Meta:
        db_table = "invoices"


# =========================== YOUR PART STARTS HERE ===========================
migration(
    # migrations.AddConstraint, AlterField or RunSQL goes here.
)

if Client.objects.filter(id=param("billed")).exists():
    Invoice.objects.create(number=worker(), client=param("billed"))
    answer("accepted")
else:
    answer("refused")

# ============================== FOR THE TEACHER ==============================
# @hint In the migration, use AlterField to make client a
#   models.ForeignKey("Client", models.PROTECT, db_column="client"). The client
#   can still go between your check and create(), so catch IntegrityError.
# @answer
# Django's foreign key is checked at the commit, and the check locks the client.
# So whichever of the INSERT and the DELETE commits second fails with 23503. ON
# DELETE CASCADE would keep the rule by destroying invoices.

migration(
    migrations.AlterField(
        "invoice",
        "client",
        models.ForeignKey("Client", models.PROTECT, db_column="client"),
    ),
)

try:
    Invoice.objects.create(number=worker(), client=param("billed"))
    answer("accepted")
except IntegrityError:
    answer("refused")
